"""SMILES: one column of each line, below an optional header. `#` starts a comment line."""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toksmith.arrays import Column, Texts, slices
from toksmith.corpus.readers.columns import documents_in, records_in
from toksmith.corpus.readers.csv_header import fields_in
from toksmith.corpus.readers.fields import SURVEYED, Field, Layout, layout_of
from toksmith.corpus.readers.pieces import Grouped
from toksmith.corpus.readers.records import LINE_ENDS, Block, Span, blocks, record_range
from toksmith.corpus.readers.source import Source
from toksmith.kernels.ragged import Array
from toksmith.kernels.records import find_records

_HEAD = 1 << 16
_GAPS = b'\n\r\t ,;"'
_NAME = re.compile(r"(?i)\w*smiles?|smi|molecule|structure")
_ATOM = r"\[[^\[\]\s]+\]|Cl|Br|[BCNOPSFIbcnops*]"
_MOLECULE = re.compile(rf">?(?:{_ATOM})(?:{_ATOM}|[-=#$:/\\.()>~@%\d])*")


class _Table(NamedTuple):
    delimiter: str  # Empty for any run of spaces.
    names: list[str]  # Positions, if there is no header.
    body: int
    layout: Layout


def extent(source: Source) -> list[Span]:
    return [(0, _HEAD + 3), record_range(source, LINE_ENDS)]


def read(source: Source) -> Iterator[Texts | Grouped]:
    if not (table := _table_of(source)):
        return
    for block in blocks(source, LINE_ENDS):
        starts, ends = find_records(block.data, LINE_ENDS)
        keep = (block.data[starts] != ord("#")) & (block.offset + starts >= table.body)
        source.skip("header or comment", (ends - starts)[~keep].sum(), (~keep).sum())
        starts, ends = starts[keep], ends[keep]
        columns = {
            field.name: _cells(block, starts, ends, table.delimiter, table.names.index(field.name))
            for field in table.layout.fields
        }

        def place(row: int, _byte: int, starts: Array = block.offset + starts) -> int:
            return int(starts[row])

        for records in records_in(pa.record_batch(columns), table.layout, place):
            yield documents_in(source, records)


def _cells(block: Block, starts: Array, ends: Array, delimiter: str, column: int) -> Column:
    """A cell ends at a space too, since a name or an extension may follow the molecule."""
    if column:
        gap = re.escape(delimiter)
        before = f"(?:[^{gap}]*{gap}){{{column}}}" if gap else rf"\s*(?:\S+\s+){{{column}}}"
        cell = f'^{before}[ "]*(?P<cell>[^\\s"{gap}]*)'
        return pc.struct_field(pc.extract_regex(slices(block.data, starts, ends), cell), [0])
    data = block.data.tobytes()
    if not any(byte in data for byte in _GAPS[2:]):
        return slices(block.data, starts, ends)
    cells = find_records(block.data, _GAPS)
    cell_starts, cell_ends = (np.append(places, len(block.data)) for places in cells)
    first = np.searchsorted(cell_starts, starts)
    is_empty = (cell_starts[first] >= ends) | (block.data[starts] == ord(delimiter or "\n"))
    return slices(
        block.data,
        np.where(is_empty, starts, cell_starts[first]),
        np.where(is_empty, starts, cell_ends[first]),
    )


def _table_of(source: Source) -> _Table | None:
    head, ends = source.head(_HEAD), []
    lines: list[str] = []
    for line in re.finditer(rb"[^\r\n]+", head):
        if len(lines) == SURVEYED:
            break
        if line[0].strip() and not line[0].startswith(b"#"):
            lines.append(line[0].decode(errors="replace"))
            ends.append(line.end())
    if not lines:
        return None if len(head) < _HEAD else _Table("", ["1"], 0, Layout([Field(("1",))], {}))
    later = lines[len(lines) // 2 :]
    delimiter = source.options.delimiter or next(
        (gap for gap in "\t,;" if all(gap in line.partition(" |")[0] for line in later)), ""
    )
    if (
        delimiter
        and _MOLECULE.fullmatch(later[0].split()[0])
        and " " in later[0].partition(delimiter)[0]
    ):
        delimiter = ""  # As in: CCO ethanol, dry
    delimiter = delimiter.strip(" ")
    rows = [_split(line, delimiter) for line in lines]
    wanted = [name.lower() for name in source.options.field if not name.isdigit()]
    headers = [
        place
        for place, cells in enumerate(rows[:20] if source.options.header else ())
        if any(cell.lower() in wanted or _NAME.fullmatch(cell) for cell in cells)
        and not any(len(cell) > 1 and _MOLECULE.fullmatch(cell) for cell in cells)
    ]
    if headers:
        names, rows, body = rows[headers[-1]], rows[headers[-1] + 1 :], ends[headers[-1]]
    else:
        names, body = [str(place + 1) for place in range(max(map(len, rows)))], 0
    layout = layout_of(source, fields_in(names, rows), choose=partial(_molecules, rows))
    return _Table(delimiter, names, body, layout)


def _split(line: str, delimiter: str) -> list[str]:
    cells = line.split(delimiter) if delimiter and delimiter in line else line.split()
    return [cell.strip(' "') for cell in cells]


def _molecules(rows: list[list[str]], fields: list[Field]) -> Field | None:
    """The column that its header names, or else the one that holds molecules."""

    def holds_molecules(place: int) -> bool:
        cells = [cells[place].split()[0] for cells in rows if "".join(cells[place : place + 1])]
        return 2 * sum(bool(_MOLECULE.fullmatch(cell)) for cell in cells) > len(rows)

    likely = [field for field in fields if _NAME.fullmatch(field.name)]
    if len(likely) != 1:
        likely = [field for place, field in enumerate(fields) if holds_molecules(place)]
    if len(likely) == 1 or [field.kind for field in fields] == ["text"]:
        return (likely or fields)[0]
    if likely[:1] == fields[:1] and fields[0].size >= max(field.size for field in likely):
        return fields[0]
    return None
