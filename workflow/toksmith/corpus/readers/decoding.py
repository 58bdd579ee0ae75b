"""Stored bytes to UTF-8: decompression, and other encodings.

Each library here reads every stream of a file and refuses a damaged one, as its command does.
"""

import codecs
import io
import lzma
import sys
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, BinaryIO

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_CHUNK = 1 << 18
_LONGEST_WINDOW = 31  # As in `zstd --long=31`.
_AS_BAD_UTF8 = "toksmith.as_bad_utf8"


class Damaged(OSError):
    """A compressed file is cut short, or is not what its name says."""


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = filter(None, chunks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        target, chunk = memoryview(buffer), self._rest or memoryview(next(self._chunks, b""))
        size = min(len(target), len(chunk))
        target[:size], self._rest = chunk[:size], chunk[size:]
        return size


def decoded(file: BinaryIO, compression: str | None, encoding: str, *, lenient: bool) -> BinaryIO:
    """If `lenient`, bytes that are not in the encoding become bad UTF-8, which readers count."""
    chunks = _DECOMPRESSORS[compression](file) if compression else _chunks_of(file)
    if encoding != "utf-8":
        texts = codecs.iterdecode(chunks, encoding, _AS_BAD_UTF8 if lenient else "strict")
        chunks = (text.encode(errors="surrogateescape") for text in texts)
    return io.BufferedReader(_Chunks(chunks))


def _chunks_of(file: BinaryIO) -> Iterator[bytes]:
    return iter(partial(file.read, _CHUNK), b"")


def _gzip(file: BinaryIO) -> Iterator[bytes]:
    from isal import igzip, isal_zlib

    try:
        yield from _chunks_of(igzip.open(file))
    except isal_zlib.error as error:
        raise Damaged(str(error)) from None


def _bz2(file: BinaryIO) -> Iterator[bytes]:
    import pyarrow as pa  # Python's bz2 stops in silence at a damaged later stream.

    return _chunks_of(pa.CompressedInputStream(file, "bz2"))


def _zstd(file: BinaryIO) -> Iterator[bytes]:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    options = {int(zstd.DecompressionParameter.window_log_max): _LONGEST_WINDOW}
    try:
        yield from iter(partial(zstd.ZstdFile(file, options=options).read, _CHUNK), b"")
    except zstd.ZstdError as error:
        raise Damaged(str(error)) from None


def _xz(file: BinaryIO) -> Iterator[bytes]:
    """`lzma.open` stops in silence at the zeros that may pad a stream, or at a damaged one."""
    stream, data = lzma.LZMADecompressor(), b""
    while True:
        if stream.eof:
            data = stream.unused_data.lstrip(b"\0")
            while not data and (more := file.read(_CHUNK)):
                data = more.lstrip(b"\0")
            if not data:
                return
            stream = lzma.LZMADecompressor(lzma.FORMAT_XZ)
        elif stream.needs_input and not (data := file.read(_CHUNK)):
            raise Damaged("the file ends within a stream")
        try:
            yield stream.decompress(data, _CHUNK)
        except lzma.LZMAError as error:
            raise Damaged(str(error)) from None
        data = b""


def _as_bad_utf8(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return "\udcff" * (error.end - error.start), error.end


codecs.register_error(_AS_BAD_UTF8, _as_bad_utf8)
_DECOMPRESSORS = {"gzip": _gzip, "bz2": _bz2, "zstd": _zstd, "xz": _xz}
