"""Encode with BPE: in each word, join the pair of lowest rank, leftmost first, until none is left.

Short words are rescanned after each join. Long ones keep their candidates in a tournament tree,
so time grows with n log n whatever the length.

    merges (a, b) -> X, (X, c) -> Y:    a b c a b  ->  Y X
"""

import numpy as np

from toksmith.kernels.int_map import int_map, row_of
from toksmith.kernels.loader.jit import kernel, step
from toksmith.kernels.loader.machine import u64
from toksmith.kernels.ragged import Array, Ragged

_NONE = 1 << 62
_SHORT = 24


def rank_table(merges: Array) -> Array:
    """From rows of (left, right, joined) in order of rank."""
    left, right, joined = merges.astype(np.int64).T
    return int_map(left << 32 | right, np.arange(len(merges)) << 32 | joined)


def apply_merges(words: Ragged, ranks: Array, fewest: int = 1) -> Ragged:
    """Merges in place, down to `fewest` ids a word: `words` must start at 0, and is used up."""
    longest = int(words.lengths.max(initial=0))
    joins = np.empty(longest + 1, np.int64)
    tree = np.empty(2 * longest + 2, np.int64)
    links = np.empty((longest + 1, 2), np.int32)
    _apply(words.values, words.offsets, ranks, fewest, joins, tree, links)
    return words


@step
def _join_of(ranks: Array, left: int, right: int) -> int:
    """Rank << 32 | joined id, or _NONE."""
    found: int = ranks[row_of(ranks, int(np.int64(left)) << 32 | right), 1]
    return found if found >= 0 else _NONE


@step
def _merge_short(ids: Array, size: int, ranks: Array, fewest: int, joins: Array) -> int:
    for at in range(size - 1):
        joins[u64(at)] = _join_of(ranks, ids[u64(at)], ids[u64(at + 1)])
    while size > fewest:
        best, where = _NONE, 0
        for at in range(size - 1):
            if joins[u64(at)] < best:
                best, where = joins[u64(at)], at
        if best == _NONE:
            break
        size -= 1
        ids[u64(where)] = best & 0xFFFFFFFF
        for at in range(where + 1, size):
            ids[u64(at)], joins[u64(at)] = ids[u64(at + 1)], joins[u64(at + 1)]
        if where > 0:
            joins[u64(where - 1)] = _join_of(ranks, ids[u64(where - 1)], ids[u64(where)])
        if where < size - 1:
            joins[u64(where)] = _join_of(ranks, ids[u64(where)], ids[u64(where + 1)])
    return size


@step
def _offer(tree: Array, size: int, joins: Array, at: int, join: int) -> None:
    """Leaves hold rank << 32 | position; every inner node holds the least leaf below it."""
    joins[u64(at)] = join
    node, least = u64(size + at), join >> 32 << 32 | at
    while node and tree[node] != least:
        tree[node] = least
        least = min(least, tree[node ^ u64(1)])
        node >>= u64(1)


@step
def _merge_long(
    ids: Array, size: int, ranks: Array, fewest: int, joins: Array, tree: Array, links: Array
) -> int:
    for at in range(size):
        joins[at] = _join_of(ranks, ids[at], ids[at + 1]) if at < size - 1 else _NONE
        tree[size + at] = joins[at] >> 32 << 32 | at
        links[at, 0], links[at, 1] = at - 1, at + 1
    for node in range(size - 1, 0, -1):
        tree[node] = min(tree[2 * node], tree[2 * node + 1])
    for _ in range(size - fewest):
        if tree[1] >= _NONE:
            break
        at = tree[1] & 0xFFFFFFFF
        before, gone = links[at, 0], links[at, 1]
        after = links[gone, 1]
        ids[at] = joins[at] & 0xFFFFFFFF
        links[at, 1], links[after, 0] = after, at
        _offer(tree, size, joins, gone, _NONE)
        if before >= 0:
            _offer(tree, size, joins, before, _join_of(ranks, ids[before], ids[at]))
        _offer(
            tree, size, joins, at, _join_of(ranks, ids[at], ids[after]) if after < size else _NONE
        )
    kept = at = 0
    while at < size:
        ids[kept] = ids[at]
        kept += 1
        at = links[at, 1]
    return kept


@kernel
def _apply(
    ids: Array, offsets: Array, ranks: Array, fewest: int, joins: Array, tree: Array, links: Array
) -> None:
    start = filled = 0
    for word in range(len(offsets) - 1):
        end = offsets[word + 1]
        if end - start <= _SHORT:
            size = _merge_short(ids[start:end], end - start, ranks, fewest, joins)
        else:
            size = _merge_long(ids[start:end], end - start, ranks, fewest, joins, tree, links)
        for at in range(size):
            ids[u64(filled + at)] = ids[u64(start + at)]
        filled += size
        start, offsets[word + 1] = end, filled
