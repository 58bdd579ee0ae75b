"""The adjacent pairs of the words under BPE training: their counts, and where they stand.

A pair's count never rises once it is made. So a pair below the `floor` can never be merged while
another is above it, and is not kept at all. Most pairs are such.

Each lane of the cells has a pool of positions, in which a pair has one ascending list. A position
goes stale when a neighbour is joined; the cells tell. `compact` frees a pool that has filled up.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from toksmith.kernels.cells import Cells
from toksmith.kernels.int_map import empty_map, fill_map, row_of
from toksmith.kernels.loader.jit import kernel, step
from toksmith.kernels.loader.machine import prefetch, u64
from toksmith.kernels.ragged import Array, grown
from toksmith.process import map_in_threads

START, SIZE = range(2)
_CELLS_A_PASS = 30_000_000  # With many symbols, pairs are counted in passes, in bounded memory.
_SPARE_POSITIONS = 8_000_000


class Pairs(NamedTuple):
    """Pair 0 stands for all that are not kept."""

    numbers: Array  # A map from left << 32 | right.
    keys: Array
    counts: Array
    lists: Array  # lane, pair -> START and SIZE in that lane's pool
    pools: Array  # lane -> positions
    filled: Array  # lane -> how much of its pool is used
    size: Array  # Its one item is the number of pairs.
    floor: int


def index_pairs(cells: Cells, lanes: Array, alphabet: int, floor: int) -> Pairs:
    """`alphabet` bounds the symbols that the cells hold."""
    passes = 1 if alphabet < 2048 else 1 << (len(cells.symbols) // _CELLS_A_PASS).bit_length()
    found = [_counted(cells, lanes, alphabet, floor, (passes - 1, n)) for n in range(passes)]
    keys, counts, sizes = (np.concatenate(parts, axis=-1) for parts in zip(*found, strict=True))
    lists = np.zeros((len(sizes), len(keys) + 1, 2), np.uint32)
    lists[:, 1:, START] = np.cumsum(sizes, axis=1) - sizes
    most = int((filled := sizes.sum(axis=1)).max())
    # The longest list must fit twice more, or the first join would have to copy the pools.
    for_one_join = 2 * int(sizes.max(initial=0)) + most // 16
    spare = max(most // 8, for_one_join, min(2 * most, _SPARE_POSITIONS))
    pairs = Pairs(
        numbers=empty_map(len(keys) + 1),
        keys=np.append(-1, keys),
        counts=np.append(0, counts),
        lists=lists,
        pools=np.empty((len(sizes), most + spare), np.uint32),
        filled=filled,
        size=np.array([len(keys) + 1]),
        floor=floor,
    )
    fill_map(pairs.numbers, keys, np.arange(1, len(keys) + 1))
    map_in_threads(lambda n: _locate(cells, pairs, n, lanes[n], lanes[n + 1]), range(len(sizes)))
    return pairs


def _counted(
    cells: Cells, lanes: Array, alphabet: int, floor: int, chosen: tuple[int, int]
) -> tuple[Array, Array, Array]:
    """The keys and counts of the pairs of one pass, and each lane's number of their positions."""

    def count(lane: int) -> Array:
        rows = min(alphabet**2, (lanes[lane + 1] - lanes[lane]) // (chosen[0] + 1) // 16 + 256)
        while True:
            table = empty_map(rows, columns=3)
            if _count(cells, lanes[lane], lanes[lane + 1], chosen, table):
                return np.asarray(table[table[:, 0] >= 0])
            rows *= 4

    tables = map_in_threads(count, range(len(lanes) - 1))
    keys, places = np.unique(np.concatenate([table[:, 0] for table in tables]), return_inverse=True)
    counts, sizes = np.zeros(len(keys), np.int64), np.zeros((len(tables), len(keys)), np.int64)
    for lane, rows in enumerate(np.split(places, np.cumsum(list(map(len, tables)))[:-1])):
        counts[rows] += tables[lane][:, 1] + 1
        sizes[lane, rows] = tables[lane][:, 2] + 1
    kept = counts >= floor
    return keys[kept], counts[kept], sizes[:, kept]


def with_room_for(pairs: Pairs, more: int) -> Pairs:
    size = int(pairs.size[0])
    keys, counts = (grown(array, size + more, keep=size) for array in (pairs.keys, pairs.counts))
    if keys is not pairs.keys:
        lists = np.zeros((len(pairs.lists), len(keys), 2), np.uint32)
        lists[:, :size] = pairs.lists[:, :size]
        pairs = pairs._replace(keys=keys, counts=counts, lists=lists)
    if 2 * (size + more) > len(pairs.numbers):
        pairs = pairs._replace(numbers=empty_map(size + more))
        fill_map(pairs.numbers, keys[1:size], np.arange(1, size))
    return pairs


def compact(cells: Cells, pairs: Pairs, needed: int) -> Pairs:
    """Make room for `needed` positions in each pool, and for a good many more."""
    size, capacity = int(pairs.size[0]), pairs.pools.shape[1]
    alive = np.flatnonzero(pairs.counts[:size] >= pairs.floor)

    def compact_lane(lane: int, *, thorough: bool) -> None:
        order = alive[np.argsort(pairs.lists[lane, alive, START])]
        _compact(cells, pairs, lane, order, thorough)

    for thorough in (False, True):
        map_in_threads(partial(compact_lane, thorough=thorough), range(len(pairs.pools)))
        if pairs.filled.max() + needed + capacity // (64 if thorough else 16) <= capacity:
            return pairs
    used = int(pairs.filled.max())
    pools = np.empty((len(pairs.pools), capacity + needed + capacity // 8), np.uint32)
    pools[:, :used] = pairs.pools[:, :used]
    return pairs._replace(pools=pools)


@step
def key_of(left: int, right: int) -> int:
    return int(np.int64(left) << 32 | right)


@step
def number_of(pairs: Pairs, left: int, right: int) -> int:
    return max(pairs.numbers[row_of(pairs.numbers, key_of(left, right)), 1], 0)


@kernel
def _count(cells: Cells, start: int, end: int, chosen: tuple[int, int], table: Array) -> bool:
    """Rows are (key, count - 1, positions - 1). Returns False if the table fills up."""
    symbols, distinct, at = cells.symbols, 0, start
    while at < end - 1:
        left = symbols[u64(at)]
        following = at + cells.spans[u64(left)]
        right = symbols[u64(following)]
        if max(left, right) != cells.gap and (left + right) & chosen[0] == chosen[1]:
            row = row_of(table, key_of(left, right))
            if table[row, 0] < 0:
                table[row, 0], distinct = key_of(left, right), distinct + 1
                if 2 * distinct > len(table):
                    return False
            table[row, 1] += cells.weights[u64(at >> 6)]
            table[row, 2] += 1
        at = following
    return True


@kernel
def _locate(cells: Cells, pairs: Pairs, lane: int, start: int, end: int) -> None:
    symbols, lists, pool, at = cells.symbols, pairs.lists[lane], pairs.pools[lane], start
    while at < end - 1:
        left = symbols[u64(at)]
        following = at + cells.spans[u64(left)]
        right = symbols[u64(following)]
        if max(left, right) != cells.gap:
            pair = u64(number_of(pairs, left, right))
            if pair:
                pool[u64(lists[pair, START] + lists[pair, SIZE])] = at
                lists[pair, SIZE] += 1
        at = following


@kernel
def _compact(cells: Cells, pairs: Pairs, lane: int, order: Array, thorough: bool) -> None:
    """Unless `thorough`, a list is checked only if its count shows that it is mostly stale."""
    symbols, lists, pool, filled = cells.symbols, pairs.lists[lane], pairs.pools[lane], 0
    for pair in order:
        start = int(np.int64(lists[pair, START]))
        stop = start + lists[pair, SIZE]
        lists[pair, START] = filled
        if thorough or 2 * pairs.counts[pair] < (stop - start) * len(pairs.pools):
            left, right = pairs.keys[pair] >> 32, pairs.keys[pair] & 0xFFFFFFFF
            for index in range(start, stop):
                prefetch(symbols, pool[u64(min(index + 24, stop - 1))])
                at = pool[u64(filled)] = pool[u64(index)]
                filled += (symbols[u64(at)] == left) & (
                    symbols[u64(at + cells.spans[left])] == right
                )
        else:
            for index in range(start, stop):
                pool[u64(filled + index - start)] = pool[u64(index)]
            filled += stop - start
        lists[pair, SIZE] = filled - lists[pair, START]
    pairs.filled[lane] = filled
