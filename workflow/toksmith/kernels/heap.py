"""A 4-ary heap of pairs, in rows of (count, left << 32 | right, pair number).

The top has the highest count. Among those it has the lowest left and then right id, as in the
library's BPE; or, if the tokens' `spellings` are given, the last in alphabetical order, as in its
parity-aware BPE.
"""

from toksmith.kernels.loader.jit import step
from toksmith.kernels.loader.machine import u64
from toksmith.kernels.ragged import Array, Ragged


@step
def _sorts_later(spellings: Ragged, one: int, other: int) -> bool:
    letters, ends = spellings
    ours, theirs = ends[one + 1] - ends[one], ends[other + 1] - ends[other]
    for at in range(min(ours, theirs)):
        if letters[ends[one] + at] != letters[ends[other] + at]:
            return bool(letters[ends[one] + at] > letters[ends[other] + at])
    return bool(ours > theirs)


@step
def _beats(count: int, symbols: int, heap: Array, row: int, spellings: Ragged) -> bool:
    if count != heap[u64(row), 0]:
        return bool(count > heap[u64(row), 0])
    theirs = heap[u64(row), 1]
    if not len(spellings.values):
        return bool(symbols < theirs)
    shift = 32 if symbols >> 32 != theirs >> 32 else 0
    return _sorts_later(spellings, symbols >> shift & 0xFFFFFFFF, theirs >> shift & 0xFFFFFFFF)


@step
def _put(heap: Array, row: int, count: int, symbols: int, pair: int) -> None:
    heap[u64(row), 0], heap[u64(row), 1], heap[u64(row), 2] = count, symbols, pair


@step
def push(heap: Array, size: int, count: int, symbols: int, pair: int, spellings: Ragged) -> None:
    row = size
    while row and _beats(count, symbols, heap, (row - 1) >> 2, spellings):
        parent = (row - 1) >> 2
        _put(heap, row, heap[parent, 0], heap[parent, 1], heap[parent, 2])
        row = parent
    _put(heap, row, count, symbols, pair)


@step
def replace_top(
    heap: Array, size: int, count: int, symbols: int, pair: int, spellings: Ragged
) -> None:
    row = 0
    while 4 * row + 1 < size:
        best = 4 * row + 1
        for child in range(best + 1, min(best + 4, size)):
            if _beats(heap[u64(child), 0], heap[u64(child), 1], heap, best, spellings):
                best = child
        if _beats(count, symbols, heap, best, spellings):
            break
        _put(heap, row, heap[best, 0], heap[best, 1], heap[best, 2])
        row = best
    _put(heap, row, count, symbols, pair)
