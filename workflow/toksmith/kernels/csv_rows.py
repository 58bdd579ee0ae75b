"""Find the rows of CSV, so that a block can end at one and a bad one can be named; and their cells.

Arrow's parser would drop a stray quote, or let it swallow the rows below, without a word.

    a,"b""c"\\n  is one row of two fields;   "a"b,c\\n  is broken;   ,,\\n  is blank
"""

from typing import NamedTuple

import numpy as np

from toksmith.kernels.loader.jit import kernel, step
from toksmith.kernels.loader.machine import copy, count_bits, equal_bytes, lowest_bit
from toksmith.kernels.ragged import Array, Ragged

_QUOTE, _LF, _CR, _SPACE, _TAB = b'"\n\r \t'


class Rows(NamedTuple):
    starts: Array
    ends: Array  # After the line end.
    fields: Array
    broken: Array
    blank: Array  # Nothing but spaces and delimiters.
    enclosed: Array  # In TSV, how many of its tabs lie within quotes.
    size: int  # The bytes that these rows cover.


class Dialect(NamedTuple):
    delimiter: int
    quoting: bool
    is_padded: bool = False  # Spaces follow each delimiter, and are not part of the cell.


def find_rows(data: Array, dialect: Dialect, *, final: bool) -> Rows:
    """Unless `final`, a last row with no line end is left for the next block."""
    table = np.empty((len(data) + 1, 5), np.int32)
    table = table[: _find(data, *dialect, final, table)]
    ends = table[:, 0].astype(np.int64)
    size = int(ends[-1]) if len(ends) else 0
    starts, broken, blank = np.append(0, ends)[:-1], table[:, 2] > 0, table[:, 3] > 0
    return Rows(starts, ends, table[:, 1], broken, blank, table[:, 4], size)


def column_of(data: Array, starts: Array, column: int, dialect: Dialect) -> Ragged:
    """Its cells without their quotes, from rows that have it and are not broken."""
    values, offsets = np.empty(len(data), np.uint8), np.zeros(len(starts) + 1, np.int64)
    _copy_cells(data, starts, column, *dialect, values, offsets)
    values.resize(offsets[-1], refcheck=False)
    return Ragged(values, offsets)


@step
def _next_of(data: Array, at: int, one: int, two: int, three: int) -> int:
    """The position of the next of three bytes, or the end."""
    while at + 64 <= len(data):
        hits = (
            equal_bytes(data, at, one) | equal_bytes(data, at, two) | equal_bytes(data, at, three)
        )
        if hits:
            return at + lowest_bit(hits)  # type: ignore[no-any-return]
        at += 64
    while at < len(data) and data[at] != one and data[at] != two and data[at] != three:
        at += 1
    return at


@step
def _is_quote(data: Array, at: int) -> bool:
    return at < len(data) and data[at] == _QUOTE


@step
def _skip_padding(data: Array, offset: int, is_padded: bool) -> int:
    while is_padded and offset < len(data) and data[offset] == _SPACE:
        offset += 1
    return offset


@step
def _after_quotes(data: Array, at: int) -> int:
    """For a cell that starts here. It is past the end of the data if a quote is never closed."""
    while _is_quote(data, at):
        at = _next_of(data, at + 1, _QUOTE, _QUOTE, _QUOTE) + 1
    return at


@step
def _tabs_between(data: Array, at: int, end: int) -> int:
    found = 0
    while at + 64 <= end:
        found += count_bits(equal_bytes(data, at, _TAB))
        at += 64
    for rest in range(at, end):
        found += data[rest] == _TAB
    return found


@kernel
def _find(
    data: Array, delimiter: int, quoting: bool, is_padded: bool, final: bool, table: Array
) -> int:
    rows = at = 0
    while at < len(data):
        start, fields, broken, enclosed = at, 1, False, 0
        while True:
            opened, closed = at, -1
            if quoting and _is_quote(data, at):
                closed = _after_quotes(data, at)
                at = min(closed, len(data))
                if delimiter == _TAB:
                    enclosed += _tabs_between(data, opened, at)
            at = _next_of(data, at, delimiter, _LF, _CR)
            broken |= closed >= 0 and at != closed
            if at == len(data) or data[at] != delimiter:
                break
            fields += 1
            at = _skip_padding(data, at + 1, is_padded)
        if at == len(data) and not final:
            break
        while start < at and (data[start] == delimiter or data[start] == _SPACE):
            start += 1
        blank = start == at
        while at < len(data) and (data[at] == _LF or data[at] == _CR):
            at += 1
        table[rows, 0], table[rows, 1], table[rows, 2], table[rows, 3] = at, fields, broken, blank
        table[rows, 4] = enclosed
        rows += 1
    return rows


@kernel
def _copy_cells(
    data: Array,
    starts: Array,
    column: int,
    delimiter: int,
    quoting: bool,
    is_padded: bool,
    values: Array,
    offsets: Array,
) -> None:
    size = 0
    for row in range(len(starts)):
        at = starts[row]
        for _ in range(column):
            at = _after_quotes(data, at) if quoting else at
            at = _skip_padding(data, _next_of(data, at, delimiter, _LF, _CR) + 1, is_padded)
        if quoting and _is_quote(data, at):
            while _is_quote(data, at):
                end = _next_of(data, at + 1, _QUOTE, _QUOTE, _QUOTE)
                length = end - at - 1 + _is_quote(data, end + 1)  # Of two quotes, the first stays.
                copy(values, size, data, at + 1, length)
                size, at = size + length, end + 1
        else:
            length = _next_of(data, at, delimiter, _LF, _CR) - at
            copy(values, size, data, at, length)
            size += length
        offsets[row + 1] = size
