"""The words under BPE training, end to end, with one symbol a cell and a gap between words.

A token's symbol stands in its first and its last cell, so both its neighbours can be found:

    word a b c, after joining a b -> X         gap  X  X  c  gap

Words of one count lie together, and each count starts a new run of 64 cells, so one weight a run is
enough. Below 65,535 symbols, a cell takes two bytes.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from toksmith.kernels.loader.jit import kernel
from toksmith.kernels.loader.machine import u64
from toksmith.kernels.ragged import Array, Ragged
from toksmith.process import stream_in_threads

MAX_CELLS = 2_000_000_000  # A position is a uint32, with room to spare.
Counted = tuple[Ragged, Array]  # Words as ids, and how often each occurs.


class Cells(NamedTuple):
    symbols: Array
    weights: Array
    spans: Array  # symbol -> cells covered
    gap: int  # The symbol between words.


def lay_out(groups: list[Iterable[Counted]], gap: int) -> tuple[Cells, Array]:
    """Token t of group g is the symbol t * groups + g. Also returns each group's tokens in all."""
    dtype = np.uint16 if gap < 1 << 16 else np.uint32

    def laid_out(numbered: tuple[int, Counted]) -> tuple[int, int, Array, Array]:
        group, (words, counts) = numbered
        lengths = words.lengths
        order = np.flatnonzero((lengths > 1) & (counts > 0))
        order = order[np.argsort(counts[order], kind="stable")]
        ascending = counts[order].astype(np.int64)
        room = len(words.flat) + len(order) + 64 * (np.count_nonzero(np.diff(ascending)) + 1)
        symbols, weights = np.full(room, gap, dtype), np.zeros(room // 64 + 1, np.int64)
        size = _lay_out(*words, order, ascending, (len(groups), group), symbols, weights)
        return group, int(lengths @ counts), symbols[:size], weights[: size // 64]

    symbols, weights = np.full(64, gap, dtype), [np.zeros(1, np.int64)]
    totals = np.zeros(len(groups), np.int64)
    blocks = ((group, block) for group, theirs in enumerate(groups) for block in theirs)
    for group, tokens, more, their_weights in stream_in_threads(laid_out, blocks, most=4):
        if (size := len(symbols)) + len(more) > MAX_CELLS:
            raise MemoryError(f"the distinct words are over the limit of {MAX_CELLS:,} symbols")
        symbols.resize(size + len(more), refcheck=False)  # In place, so there are never two.
        symbols[size:] = more
        weights.append(their_weights)
        totals[group] += tokens
    return Cells(symbols, np.concatenate(weights), np.ones(gap + 1, np.int32), gap), totals


def lanes_of(cells: Cells, count: int) -> Array:
    """Bounds that cut the cells between words into about equal lanes, one for each thread."""
    bounds = [len(cells.symbols) * lane // count for lane in range(count + 1)]
    for lane in range(1, count):
        while cells.symbols[bounds[lane]] != cells.gap:
            bounds[lane] += 1
    return np.array(bounds, np.int64)


def add_uses(words: Counted, uses: Array) -> None:
    """Add how often each token occurs."""
    _add_uses(*words[0], words[1].astype(np.int64, copy=False), uses)


@kernel
def _lay_out(
    ids: Array,
    cuts: Array,
    order: Array,
    counts: Array,
    grouping: tuple[int, int],
    symbols: Array,
    weights: Array,
) -> int:
    size = 0
    for index in range(len(order)):
        if index and counts[index] != counts[index - 1]:
            size = size + 63 & -64
        start, end = cuts[order[index]], cuts[order[index] + 1]
        for at in range(end - start):
            symbols[u64(size + at)] = ids[u64(start + at)] * grouping[0] + grouping[1]
        for run in range(size >> 6, (size + end - start >> 6) + 1):
            weights[u64(run)] = counts[index]
        size += end - start + 1
    return size + 63 & -64


@kernel
def _add_uses(ids: Array, cuts: Array, counts: Array, uses: Array) -> None:
    for word in range(len(cuts) - 1):
        for at in range(cuts[word], cuts[word + 1]):
            uses[u64(ids[u64(at)])] += counts[word]
