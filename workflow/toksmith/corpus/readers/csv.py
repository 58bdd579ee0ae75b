"""Comma-separated values, and their kin. Titles above the header and empty rows are passed over."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from toksmith.arrays import Texts, as_arrow
from toksmith.corpus.readers.columns import documents_in, records_in
from toksmith.corpus.readers.csv_header import find_header
from toksmith.corpus.readers.pieces import Grouped
from toksmith.corpus.readers.records import Block, scanned_blocks
from toksmith.corpus.readers.source import Source
from toksmith.errors import ToksmithError
from toksmith.kernels.csv_rows import Dialect, Rows, column_of, find_rows
from toksmith.kernels.ragged import Array


def read(source: Source) -> Iterator[Texts | Grouped]:
    delimiters = "\t,;|" if source.part.format == "tsv" else ",;\t|"
    if not (found := find_header(source, source.options.delimiter or delimiters)):
        return
    header, layout = found
    source.skip("header or comment", header.body, header.body > 0)
    dialect = Dialect(ord(header.delimiter), source.options.quoting is not False, header.is_padded)
    columns = {field.name: header.names.index(field.name) for field in layout.fields}

    def scan(buffer: Array, is_last: bool) -> tuple[int, Rows]:
        rows = find_rows(buffer, dialect, final=is_last)
        return rows.size, rows

    for block, rows in scanned_blocks(source, scan, skip=header.body):
        good = (rows.fields == len(header.names)) & ~rows.broken & ~rows.blank
        if header.delimiter == "\t" and source.options.quoting is None:
            _refuse_joined_rows(source, block, rows, len(header.names))
        source.skip("empty", 0, rows.blank.sum())
        for row in np.flatnonzero(~good & ~rows.blank):
            fault = "a stray quote" if rows.broken[row] else "a row with the wrong number of fields"
            where, size = block.offset + int(rows.starts[row]), rows.ends[row] - rows.starts[row]
            source.fault(fault, where, size, "Mend it, correct `delimiter`, set `quoting: false`")
        if good.any():
            starts = rows.starts[good]
            cells = {
                name: as_arrow(column_of(block.data, starts, column, dialect))
                for name, column in columns.items()
            }

            def place(row: int, _byte: int, starts: Array = block.offset + starts) -> int:
                return int(starts[row])

            for records in records_in(pa.record_batch(cells), layout, place):
                yield documents_in(source, records, blank=False)


def _refuse_joined_rows(source: Source, block: Block, rows: Rows, width: int) -> None:
    """Many TSV files quote nothing. There, two stray quotes would make one row of many."""
    like_a_row = rb"[^\t\r\n]+(?:\t[^\t\r\n]*){%d}(?:[\r\n]+|\Z)" % (width - 1)
    like_many_rows = re.compile(rb"(?:%s){2,}" % like_a_row)
    suspect = rows.enclosed >= max(width - 1, 1)
    for start, end in zip(rows.starts[suspect].tolist(), rows.ends[suspect].tolist(), strict=True):
        if joined := like_many_rows.fullmatch(block.data.data, start, end):
            lines = sum(map(bool, bytes(joined[0]).splitlines()))
            raise ToksmithError(
                f"{source.part.path} ({source.place(block.offset + start)}): "
                f"a quote joins {lines} lines that each look like a row. Set `quoting: false` "
                "if they are rows, or `quoting: true` if they are one."
            )
