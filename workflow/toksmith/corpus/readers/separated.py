"""Text with a `separator` between documents. A line end in the separator may be saved as CRLF."""

import re
from collections.abc import Iterator

import numpy as np

from toksmith.arrays import Texts
from toksmith.corpus.readers.records import (
    Span,
    part_range,
    scanned_blocks,
    text_between,
    without_blanks,
)
from toksmith.corpus.readers.source import Source
from toksmith.corpus.readers.text import SNIFFED, is_text
from toksmith.kernels.ragged import Array


def extent(source: Source) -> list[Span]:
    return [(0, SNIFFED + 3), _span(source)]


def read(source: Source) -> Iterator[Texts]:
    if not is_text(source, source.head(SNIFFED)):
        return
    separator, with_returns = _separator(source), _expression(source)

    def scan(buffer: Array, _is_last: bool) -> tuple[int, Array]:
        data = buffer.tobytes()
        if b"\n" in separator and b"\r" in data:
            found = np.array([one.span() for one in with_returns.finditer(data)], np.int64)
        else:
            ends = np.cumsum([len(text) + len(separator) for text in data.split(separator)[:-1]])
            found = np.stack([ends - len(separator), ends], axis=1).astype(np.int64)
        return int(found[-1, 1]) if len(found) else 0, found.reshape(-1, 2)

    span = _span(source) if source.part.end else None
    for block, found in scanned_blocks(source, scan, span=span):
        starts, ends = np.append(0, found[:, 1]), np.append(found[:, 0], len(block.data))
        filled = ends > starts
        yield without_blanks(source, text_between(source, block, starts[filled], ends[filled]))


def _separator(source: Source) -> bytes:
    assert source.options.separator
    return source.options.separator.encode().replace(b"\r\n", b"\n")


def _expression(source: Source) -> re.Pattern[bytes]:
    return re.compile(b"\r?\n".join(map(re.escape, _separator(source).split(b"\n"))))


def _span(source: Source) -> Span:
    def sure_end(data: bytes) -> int | None:
        """Where separators may overlap, as in three line ends, only one after a gap is sure."""
        previous, gap = 0, 2 * len(_separator(source))
        for found in _expression(source).finditer(data):
            if found.start() - previous >= gap:
                return found.end()
            previous = found.end()
        return None

    return part_range(source, sure_end)
