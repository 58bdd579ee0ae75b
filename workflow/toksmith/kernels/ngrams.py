"""Score token ids under backed-off models of orders 2 and 3, in fixed-point bits.

An n-gram's key has so many `bits` for each token, the latest lowest. Before a document's first
token stands the id `start`, twice. Both models know the same pairs, so one look-up gives a pair's
three costs, of FIELD bits each: in the bigram model, below a trigram, and of backing off from it.
"""

from typing import NamedTuple

import numpy as np

from toksmith.kernels.int_map import home_row, row_of
from toksmith.kernels.loader.jit import kernel
from toksmith.kernels.loader.machine import prefetch, u64
from toksmith.kernels.ragged import Array, Ragged

FIELD = 21
_MASK, _AHEAD = (1 << FIELD) - 1, 16


class Models(NamedTuple):
    bits: int
    start: int
    arrive: Array  # token -> its cost by itself
    leave: Array  # token -> the cost of backing off from it, in each model
    leave_start: int  # The same for the trigram model's context at a document's start.
    pairs: Array
    triples: Array


def keys_of(ids: Ragged, order: int, bits: int, start: int) -> Array:
    keys = np.empty(len(ids.flat), np.int64)
    _keys(*ids, order, bits, start, keys)
    return keys


def document_costs(ids: Ragged, models: Models, order: int) -> Array:
    """A column for each model. At `order` 2, the second means nothing."""
    costs, keys = np.zeros((ids.rows, 2), np.int64), keys_of(ids, order, models.bits, models.start)
    _score(keys, ids.offsets - ids.offsets[0], models, costs)
    return costs


@kernel
def _keys(ids: Array, offsets: Array, order: int, bits: int, start: int, keys: Array) -> None:
    context_mask = (1 << bits * (order - 1)) - 1
    for row in range(len(offsets) - 1):
        key = start << bits | start
        for index in range(offsets[row], offsets[row + 1]):
            key = (key & context_mask) << bits | ids[u64(index)]
            keys[u64(index - offsets[0])] = key


@kernel
def _score(keys: Array, offsets: Array, models: Models, costs: Array) -> None:
    bits, _, arrive, leave, leave_start, pairs, triples = models
    one, two = (1 << bits) - 1, (1 << 2 * bits) - 1
    for row in range(len(costs)):
        by_pairs, by_triples, leave_pair = 0, 0, leave_start
        for index in range(offsets[row], offsets[row + 1]):
            key, later = keys[u64(index)], keys[u64(min(index + _AHEAD, len(keys) - 1))]
            prefetch(pairs, home_row(pairs, later & two))
            prefetch(triples, home_row(triples, later))
            previous, alone = u64(key >> bits & one), arrive[u64(key & one)]
            unseen = leave[previous, 0] + alone | leave[previous, 1] + alone << FIELD
            pair, triple = pairs[row_of(pairs, key & two), 1], triples[row_of(triples, key), 1]
            pair = pair if pair >= 0 else unseen
            by_pairs += pair & _MASK
            by_triples += triple if triple >= 0 else leave_pair + (pair >> FIELD & _MASK)
            leave_pair = pair >> 2 * FIELD
        costs[row, 0], costs[row, 1] = by_pairs, by_triples
