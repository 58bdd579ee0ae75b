"""Find the delimiter, the header row and the text column of a CSV file, below any title."""

import csv
import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from toksmith.corpus.readers.fields import USUAL_NAMES, Field, Layout, layout_of, survey
from toksmith.corpus.readers.source import Source
from toksmith.errors import ToksmithError
from toksmith.kernels.csv_rows import Dialect, find_rows

_HEAD, _LONG_HEAD = 1 << 16, 4 << 20
_MOST_TITLE_ROWS, _ROWS = 12, 50
_NUMBER = re.compile(r"\s*[-+]?[\d.,]+(e[-+]?\d+)?\s*")
_IF_HEADLESS = " If its first row is data, set `header: false`, and `field` to a position from 1."


class Header(NamedTuple):
    delimiter: str
    names: list[str]
    body: int  # Where the rows below it start.
    is_padded: bool = False  # A space follows each delimiter.


class _Reading(NamedTuple):
    """The first rows of a file, as one delimiter cuts them. Each could be the header."""

    rows: list[Header]
    width: int  # The usual number of fields.
    agreeing: int  # How many rows have it.
    full: list[Header]  # Those that could be the header, for their width.
    named: list[Header]  # Those that could be, for naming the text column.

    @property
    def merit(self) -> tuple[bool, bool, int]:
        return bool(self.named), bool(self.full), self.agreeing


def find_header(source: Source, delimiters: str) -> tuple[Header, Layout] | None:
    """The first row that names the text column, or else the first full one. None if it is empty."""
    head = source.head(_HEAD if source.options.header else _LONG_HEAD)  # A row of data may be long.
    if not head.strip():
        return None
    readings = []
    for delimiter in delimiters:
        reading = _read(source, head, delimiter, is_padded=False)
        if _has_padded_header(source, reading):
            reading = _read(source, head, delimiter, is_padded=True)
        readings.append(reading)
        if reading.named and reading.named[0] in reading.full:
            break
    reading = max(readings, key=lambda reading: (bool(reading.rows), reading.merit))
    if not reading.rows:
        raise _unclear(source, "it has no header row. Add one, or set `format: lines`")
    header = _header_in(source, reading)
    below = [row.names for row in reading.rows if row.body > header.body]
    below = [cells for cells in below if len(cells) == len(header.names)]
    fields = fields_in(header.names, below)
    advice = _IF_HEADLESS if source.options.header else ""
    may_be_data = source.options.header and not reading.named  # So its names prove nothing.
    return header, layout_of(source, fields, advice, (lambda _: None) if may_be_data else None)


def fields_in(names: list[str], rows: list[list[str]]) -> list[Field]:
    """Every cell is a string, but a column of numbers is no candidate for the text."""
    fields = [Field((name,), "text") for name in names]
    survey((dict(zip(names, cells, strict=False)) for cells in rows), fields)
    for place, field in enumerate(fields):
        cells = [cells[place] for cells in rows if cells[place : place + 1] not in ([], [""])]
        if cells and all(map(_NUMBER.fullmatch, cells)) and not field.is_usual:
            field.kind = "digits"
    return fields


def _header_in(source: Source, reading: _Reading) -> Header:
    field, header = source.options.field, (reading.named or reading.full or reading.rows)[0]
    if not source.options.header:
        return Header(header.delimiter, [str(n + 1) for n in range(reading.width)], 0)
    if not field and reading.named and reading.full and reading.full[0].body < header.body:
        # A value such as "code" in a row of data must not pass for the header.
        choices = " or ".join(", ".join(row.names)[:60] for row in (reading.full[0], header))
        raise _unclear(source, f"is its header {choices}? Set `field` to the text column")
    if not field and not reading.named and len(header.names) == 1:
        question = f"is `{header.names[0][:40]}` a header?"
        raise _unclear(source, f"{question} If so, set `field` to it; if not, set `format: lines`")
    return header


def _has_padded_header(source: Source, reading: _Reading) -> bool:
    """Return whether a space follows each delimiter of the header. `delimiter` keeps the spaces."""
    if source.options.delimiter or not source.options.header or not reading.rows:
        return False
    names = (reading.named or reading.full or reading.rows)[0].names
    return len(names) > 1 and all(name.startswith(" ") for name in names[1:])


def _read(source: Source, head: bytes, delimiter: str, *, is_padded: bool) -> _Reading:
    quoting = source.options.quoting is not False
    data = np.frombuffer(head, np.uint8)
    dialect = Dialect(ord(delimiter), quoting, is_padded)
    found = find_rows(data, dialect, final=len(head) not in (_HEAD, _LONG_HEAD))
    filled, rows = np.flatnonzero(~found.blank)[:_ROWS], []
    for row in filled[: _MOST_TITLE_ROWS + 4]:
        line = head[found.starts[row] : found.ends[row]].decode(errors="replace")
        line = line if len(line) < _HEAD else delimiter * (int(found.fields[row]) - 1) + " "
        line = line.rstrip("\r\n").replace("\r", " ").replace("\n", " ")
        quote = '"' if quoting else None
        names = next(
            csv.reader([line], delimiter=delimiter, quotechar=quote, skipinitialspace=is_padded)
        )
        if len(names) == found.fields[row]:
            rows.append(Header(delimiter, names, int(found.ends[row]), is_padded))
    width, agreeing = (Counter(found.fields[filled][::-1].tolist()) or Counter([0])).most_common(1)[
        0
    ]
    wanted = [name.lower() for name in source.options.field] or USUAL_NAMES
    top = rows[: _MOST_TITLE_ROWS + 1]
    full = [row for row in top if len(row.names) == width and sum(map(bool, row.names)) > 1]
    named = [row for row in top if any(name.strip().lower() in wanted for name in row.names)]
    return _Reading(rows, width, agreeing, full, named if source.options.header else [])


def _unclear(source: Source, problem: str) -> ToksmithError:
    return ToksmithError(f"{source.part.path}: {problem}.")
