"""Find the records that any of a few bytes separate, and move ranges of bytes together.

"a\\nbc\\n\\nd"   ->   starts 0 2 6,   ends 1 4 7   ->   "abcd" with offsets 0 1 3 4
"""

import numpy as np

from toksmith.kernels.loader.jit import kernel, step
from toksmith.kernels.loader.machine import copy, count_bits, equal_bytes, lowest_bit, u64
from toksmith.kernels.ragged import Array, Ragged


def find_records(data: Array, separators: bytes) -> tuple[Array, Array]:
    """Where each record starts and ends. Empty ones are left out."""
    marks = np.empty(len(data) // 64 + 1, np.uint64)
    found = _mark(data, np.frombuffer(separators, np.uint8), marks)
    starts, ends = np.empty((2, found + 1), np.int64)
    records = _list_records(marks, len(data), starts, ends)
    return starts[:records], ends[:records]


def packed(data: Array, starts: Array, ends: Array) -> Ragged:
    """The ranges ascend and do not overlap. They are moved within `data`, which is used up."""
    rows = Ragged.from_lengths(data, ends - starts)
    _pack(data, starts, rows.offsets)
    return rows


@step
def _marks_of_end(data: Array, start: int, separator: int) -> int:
    found = u64(0)
    for at in range(start, len(data)):
        found |= u64(data[at] == separator) << u64(at - start)
    return found  # type: ignore[no-any-return]


@kernel
def _mark(data: Array, separators: Array, marks: Array) -> int:
    """A bit for each byte, set at a separator. Returns how many there are."""
    found, whole = 0, len(marks) - 1
    for index in range(len(marks)):
        bits = u64(0)
        for separator in separators:
            if index < whole:
                bits |= equal_bytes(data, 64 * index, separator)
            else:
                bits |= _marks_of_end(data, 64 * index, separator)
        marks[u64(index)] = bits
        found += count_bits(bits)
    return found


@kernel
def _list_records(marks: Array, size: int, starts: Array, ends: Array) -> int:
    records = start = 0
    for index in range(len(marks)):
        bits = marks[u64(index)]
        while bits:
            end = 64 * index + lowest_bit(bits)
            starts[u64(records)], ends[u64(records)] = start, end
            records += end > start
            start = end + 1
            bits &= bits - u64(1)
    starts[records], ends[records] = start, size
    return records + (size > start)


@kernel
def _pack(data: Array, starts: Array, offsets: Array) -> None:
    for row in range(len(starts)):
        copy(data, offsets[row], data, starts[row], offsets[row + 1] - offsets[row])
