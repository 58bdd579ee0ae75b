"""Parquet. A part holds the row groups that start within it."""

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from toksmith.arrays import BYTES, Batch, Texts
from toksmith.corpus.readers.fields import SURVEYED, Field
from toksmith.corpus.readers.pieces import Grouped
from toksmith.corpus.readers.records import Span
from toksmith.corpus.readers.schemas import documents_of, fields_of, layout_in
from toksmith.corpus.readers.source import BLOCK, Source

_MOST_DECODED = 48 << 20  # Bytes in a batch, if each row repeats the longest value.
_FEW_BATCHES = 64


def extent(source: Source) -> list[Span]:
    with source.open() as file:
        metadata = pyarrow.parquet.read_metadata(file)
    footer = source.part.size - metadata.serialized_size - 8
    return [*_row_groups(source, metadata).values(), (footer, source.part.size)]


def read(source: Source) -> Iterator[Texts | Grouped]:
    with source.open() as raw:
        file = _File(raw)
        layout, first_row = layout_in(source, file.fields, file.first_rows), 0
        ours = _row_groups(source, file.metadata)
        for index in range(file.metadata.num_row_groups):
            if index in ours:
                batches = file.batches(index, layout.fields)
                yield from documents_of(source, batches, layout, first_row)
            first_row += file.metadata.row_group(index).num_rows


class _File:
    def __init__(self, raw: object) -> None:
        self._raw = raw
        self._file = pyarrow.parquet.ParquetFile(raw, buffer_size=BLOCK, pre_buffer=False)
        self.metadata, self.fields = self._file.metadata, fields_of(self._file.schema_arrow)

    def first_rows(self, fields: list[Field]) -> Batch | None:
        groups = range(self.metadata.num_row_groups)
        return next((batch for n in groups for batch in self.batches(n, fields, SURVEYED)), None)

    def batches(self, index: int, fields: list[Field], most: int = 1 << 16) -> Iterable[Batch]:
        """Their size follows the decoded text, which a dictionary can make far larger."""
        group = self.metadata.row_group(index)
        chunks = [group.column(self.fields.index(one)) for one in fields]
        stored = sum(chunk.total_uncompressed_size for chunk in chunks)
        rows = min(most, 1 + BLOCK * group.num_rows // max(stored, 1))
        for chunk in (chunk for chunk in chunks if chunk.has_dictionary_page):
            values_a_row = max(1, chunk.num_values // max(group.num_rows, 1))
            longest = chunk.total_uncompressed_size
            if group.num_rows * longest * values_a_row > _FEW_BATCHES * _MOST_DECODED:
                longest = self._longest_in_dictionary(index, chunk)
            rows = min(rows, 1 + _MOST_DECODED // (longest * values_a_row))
        paths = [chunk.path_in_schema for chunk in chunks]
        batches: Iterable[Batch] = self._file.iter_batches(rows, [index], paths, use_threads=False)
        return batches

    def _longest_in_dictionary(self, index: int, chunk: Any) -> int:
        """Arrow gives the whole dictionary with the first row."""
        if chunk.physical_type != "BYTE_ARRAY":
            return 8
        paths = [chunk.path_in_schema]
        file = pyarrow.parquet.ParquetFile(
            self._raw,
            metadata=self.metadata,
            read_dictionary=paths,
            buffer_size=BLOCK,
            pre_buffer=False,
        )
        for batch in file.iter_batches(1, [index], paths, use_threads=False):
            values = batch.column(0)
            while values.type.num_fields:
                values = values.field(0) if pa.types.is_struct(values.type) else values.values
            values = getattr(values, "dictionary", values).cast(BYTES)
            if longest := pc.max(pc.binary_length(values)).as_py():
                return int(longest)
        return 1


def _row_groups(source: Source, metadata: Any) -> dict[int, Span]:
    found = {}
    for index in range(metadata.num_row_groups):
        group = metadata.row_group(index)
        columns = [group.column(number) for number in range(group.num_columns)]
        starts = [column.dictionary_page_offset or column.data_page_offset for column in columns]
        if source.part.start <= min(starts) < (source.part.end or source.part.size):
            found[index] = min(starts), min(starts) + sum(c.total_compressed_size for c in columns)
    return found
