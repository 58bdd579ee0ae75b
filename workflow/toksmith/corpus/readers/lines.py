"""One document a line."""

from collections.abc import Iterator

from toksmith.arrays import Texts
from toksmith.corpus.readers.records import (
    LINE_ENDS,
    Span,
    blocks,
    record_range,
    text_between,
    without_blanks,
)
from toksmith.corpus.readers.source import Source
from toksmith.kernels.records import find_records


def extent(source: Source) -> list[Span]:
    return [record_range(source, LINE_ENDS)]


def read(source: Source) -> Iterator[Texts]:
    for block in blocks(source, LINE_ENDS):
        starts, ends = find_records(block.data, LINE_ENDS)
        yield without_blanks(source, text_between(source, block, starts, ends))
