"""Byte-level tokenizers write each byte as a printable character: a space is Ġ."""

_PRINTABLE = {*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)}
_OTHERS = [byte for byte in range(256) if byte not in _PRINTABLE]
CHARACTERS = "".join(chr(b if b in _PRINTABLE else 256 + _OTHERS.index(b)) for b in range(256))
UTF8_BYTES = [*range(0xC0), *range(0xC2, 0xF5)]  # Those that text can hold.
BYTE_PIECES = [f"<0x{byte:02X}>" for byte in range(256)]  # The tokens of byte fallback.
_TO_BYTES = {ord(character): byte for byte, character in enumerate(CHARACTERS)}
_TO_BYTES |= dict.fromkeys(_OTHERS, 0x100)  # These never stand for themselves.


def to_token(raw: bytes) -> str:
    return raw.decode("latin-1").translate(CHARACTERS)


def to_bytes(token: str) -> bytes | None:
    """None if the token is not written in this alphabet."""
    try:
        return token.translate(_TO_BYTES).encode("latin-1")
    except UnicodeEncodeError:
        return None


def is_misread(added_token: str) -> bool:
    """A byte-level decoder takes the é of an added token such as café for a byte."""
    return not added_token.isascii() and to_bytes(added_token) is not None
