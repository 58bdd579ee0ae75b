"""A TokenGeeX vocabulary, run by the optional `tokengeex` package."""

from collections.abc import Sequence
from functools import cached_property

from toksmith.errors import ToksmithError
from toksmith.tokenizer.engines.engine import PLAIN_TEMPLATES, Span


class TokenGeeXEngine:
    kind = "tokengeex"
    templates = PLAIN_TEMPLATES

    def __init__(self, source: str) -> None:
        try:
            import tokengeex
        except ImportError:
            raise ToksmithError("A TokenGeeX vocabulary needs `pip install tokengeex`.") from None
        self._source = source
        self.library = tokengeex.Tokenizer.from_str(source)
        self.specials = {
            t: self.library.special_token_to_id(t) for t in self.library.special_tokens()
        }
        self.roles: dict[str, str] = {}

    def encode(self, texts: Sequence[str], allow_special: bool) -> list[list[int]]:
        encode = self.library.encode_batch if allow_special else self.library.encode_ordinary_batch
        try:
            return list(encode(list(texts), 0.0))
        except Exception as error:
            raise ToksmithError(
                f"The TokenGeeX vocabulary cannot spell this text ({error}). Give it all bytes."
            ) from None

    def encode_with_offsets(self, text: str, allow_special: bool) -> tuple[list[int], list[Span]]:
        raise ToksmithError("TokenGeeX gives no offsets; use `encode`.")

    def decode(self, rows: Sequence[Sequence[int]]) -> list[str]:
        return list(self.library.decode_batch(rows, True))

    @cached_property
    def spellings(self) -> list[bytes]:
        return [bytes(self.library.id_to_token(n)) for n in range(self.library.vocab_size())]

    @cached_property
    def tokens(self) -> list[str]:
        return [spelling.decode(errors="backslashreplace") for spelling in self.spellings]

    def canonical(self) -> bytes:
        return self._source.encode()
