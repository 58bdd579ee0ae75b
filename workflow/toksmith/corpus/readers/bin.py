"""NUL-separated UTF-8 samples."""

from collections.abc import Iterator

from toksmith.arrays import Texts
from toksmith.corpus.readers.records import Span, blocks, record_range, text_between
from toksmith.corpus.readers.source import Source
from toksmith.corpus.readers.text import SNIFFED, refuse_token_ids
from toksmith.kernels.records import find_records


def extent(source: Source) -> list[Span]:
    return [(0, SNIFFED + 3), record_range(source, b"\0")]


def read(source: Source) -> Iterator[Texts]:
    refuse_token_ids(source, source.head(SNIFFED))
    for block in blocks(source, b"\0"):
        yield text_between(source, block, *find_records(block.data, b"\0"))
