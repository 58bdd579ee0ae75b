"""Apply a batch of merges to the cells, lane by lane, and then settle the pairs' counts.

Joining a b into X turns each pair (n, a) into (n, X), and each (b, n) into (X, n). A lane only sums
those changes for each neighbour n and side, so lanes can run at once. `settle` then adds them up.
"""

from typing import NamedTuple

import numpy as np

from toksmith.kernels.cells import Cells
from toksmith.kernels.int_map import row_of
from toksmith.kernels.loader.jit import step
from toksmith.kernels.loader.machine import prefetch, u64
from toksmith.kernels.pairs import SIZE, START, Pairs, key_of, number_of
from toksmith.kernels.ragged import Array

PAIR, SYMBOL = range(2)
# A change: 2 * neighbour + side; its weight; its positions in the pool; the pair that loses them.
_WHO, _WEIGHT, _SIZE, _START, _LOST = range(5)


class Batch(NamedTuple):
    joins: Array  # Rows of (PAIR, SYMBOL).
    size: Array  # Its one item is how many there are.
    changes: Array  # lane -> rows
    ends: Array  # lane, join + 1 -> the number of changes so far
    joined: Array  # lane, join -> its weight
    latest: Array  # lane, who -> its row of changes
    log: Array  # lane, place that the current join has joined, side -> its row of changes, or -1
    totals: Array  # who -> its weight in all lanes, and the pair that it makes


def empty_batch(cells: Cells, pairs: Pairs, most_joins: int) -> Batch:
    lanes, sides = len(pairs.lists), 2 * cells.gap + 2
    longest = int(pairs.lists[:, :, SIZE].max())  # No later list is longer.
    return Batch(
        joins=np.empty((most_joins, 2), np.int64),
        size=np.zeros(1, np.int64),
        changes=np.empty((lanes, sides + (1 << 17), 5), np.int64),
        ends=np.zeros((lanes, most_joins + 8), np.int64),
        joined=np.zeros((lanes, most_joins + 8), np.int64),
        latest=np.zeros((lanes, sides), np.int32),
        log=np.empty((lanes, longest, 2), np.int32),
        totals=np.zeros((sides, 2), np.int64),
    )


@step
def _pair_with(who: int, on_the_left: int, on_the_right: int) -> tuple[int, int]:
    """The neighbour beside the first symbol if it is to the left, and else beside the second."""
    return (on_the_right, who >> 1) if who & 1 else (who >> 1, on_the_left)


@step
def join_in_lane(cells: Cells, pairs: Pairs, batch: Batch, lane: int) -> None:
    symbols, spans, pool = cells.symbols, cells.spans, pairs.pools[lane]
    changes, latest, log = batch.changes[lane], batch.latest[lane], batch.log[lane]
    made, filled = 0, pairs.filled[lane]
    for join in range(batch.size[0]):
        pair, symbol = batch.joins[join, PAIR], batch.joins[join, SYMBOL]
        left, right = pairs.keys[pair] >> 32, pairs.keys[pair] & 0xFFFFFFFF
        left_span, span, first = spans[left], spans[symbol], made
        start = np.int64(pairs.lists[lane, pair, START])
        stop = start + pairs.lists[lane, pair, SIZE]
        logged = joined = 0
        for index in range(start, min(start + 16, stop)):
            prefetch(symbols, pool[u64(index)])
        for index in range(start, stop):
            ahead = np.int64(pool[u64(min(index + 16, stop - 1))])
            prefetch(symbols, ahead)
            prefetch(cells.weights, ahead >> 6)
            at = np.int64(pool[u64(index)])
            if (symbols[u64(at)] != left) | (symbols[u64(at + left_span)] != right):
                continue
            weight = cells.weights[u64(at >> 6)]
            joined += weight
            symbols[u64(at)] = symbols[u64(at + left_span)] = symbols[u64(at + span - 1)] = symbol
            for side in range(2):
                neighbour = np.int64(symbols[u64(at + span if side else at - 1)])
                if neighbour == cells.gap:
                    log[u64(logged), side] = -1
                    continue
                who = 2 * neighbour + side
                row = int(np.int64(latest[u64(who)]))
                if row < first or row >= made or changes[u64(row), _WHO] != who:
                    row = latest[u64(who)] = made
                    made += 1
                    changes[u64(row), _WHO] = who
                    changes[u64(row), _WEIGHT] = changes[u64(row), _SIZE] = 0
                changes[u64(row), _WEIGHT] += weight
                changes[u64(row), _SIZE] += 1
                log[u64(logged), side] = row
            pool[u64(start + logged)] = at  # The pair's own list is spent, so it can hold these.
            logged += 1
        for row in range(first, made):
            changes[row, _START] = filled
            filled += changes[row, _SIZE]
            changes[row, _LOST] = number_of(pairs, *_pair_with(changes[row, _WHO], left, right))
        for index in range(logged):
            at = np.int64(pool[u64(start + index)])
            for side in range(2):
                if log[u64(index), side] >= 0:
                    change = u64(log[u64(index), side])
                    before = 0 if side else spans[u64(changes[change, _WHO] >> 1)]
                    pool[u64(changes[change, _START])] = at - before
                    changes[change, _START] += 1
        batch.ends[lane, join + 1], batch.joined[lane, join] = made, joined
    pairs.filled[lane] = filled


@step
def settle(pairs: Pairs, batch: Batch, join: int) -> int:
    """Make and count the pairs of one join, once the earlier ones are settled. Gives its weight."""
    pair, symbol, totals = batch.joins[join, PAIR], batch.joins[join, SYMBOL], batch.totals
    left, right, joined = pairs.keys[pair] >> 32, pairs.keys[pair] & 0xFFFFFFFF, 0
    for lane in range(len(batch.changes)):
        joined += batch.joined[lane, join]
        for change in batch.changes[lane, batch.ends[lane, join] : batch.ends[lane, join + 1]]:
            totals[u64(change[_WHO]), 0] += change[_WEIGHT]
            prefetch(pairs.counts, change[_LOST])
    for lane in range(len(batch.changes)):
        for change in batch.changes[lane, batch.ends[lane, join] : batch.ends[lane, join + 1]]:
            who = change[_WHO]
            if totals[u64(who), 0] < pairs.floor:
                continue
            if not totals[who, 1]:
                new = totals[who, 1] = pairs.size[0]
                pairs.size[0] += 1
                pairs.keys[new], pairs.counts[new] = (
                    key_of(*_pair_with(who, symbol, symbol)),
                    totals[who, 0],
                )
                row = row_of(pairs.numbers, pairs.keys[new])
                pairs.numbers[row, 0], pairs.numbers[row, 1] = pairs.keys[new], new
            pairs.lists[lane, totals[who, 1], START] = change[_START] - change[_SIZE]
            pairs.lists[lane, totals[who, 1], SIZE] = change[_SIZE]
    for lane in range(len(batch.changes)):
        for change in batch.changes[lane, batch.ends[lane, join] : batch.ends[lane, join + 1]]:
            who, lost = change[_WHO], change[_LOST]
            if who >> 1 >= batch.joins[0, SYMBOL]:  # That pair was made within this batch.
                lost = number_of(pairs, *_pair_with(who, left, right))
            pairs.counts[u64(lost)] -= change[_WEIGHT]
            totals[u64(who), 0] = totals[u64(who), 1] = 0
    pairs.counts[pair] = pairs.counts[0] = 0
    return joined
