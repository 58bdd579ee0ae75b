"""Bits under interpolated Kneser-Ney models of the tokens, of orders 2 and 3.

The highest order of a model is estimated from how often each n-gram occurs. A lower one is
estimated from how many different tokens come before it.
"""

from typing import NamedTuple

import numpy as np

from toksmith.evaluation.subject import Batch, Subject, Tally
from toksmith.kernels.int_map import empty_map, fill_map, look_up
from toksmith.kernels.ngrams import FIELD, Models, document_costs, keys_of
from toksmith.kernels.ragged import Array, Ragged
from toksmith.process import map_in_threads

DISCOUNT = 0.75
_STEPS_A_BIT = 1 << 15  # No cost reaches 64 bits, so each fits its field.


class _Level(NamedTuple):
    """One order of a model."""

    chances: Array  # Of each n-gram.
    contexts: Array
    spare: Array  # The chance that each context leaves to the order below.


def prepare(subject: Subject) -> Tally:
    size = subject.tokenizer.vocab_size
    if not len(subject.fitted.flat):
        return lambda _: {}
    names = ["bits", "trigram_bits"] if 3 * size.bit_length() < 64 else ["bits"]
    models = _fitted(subject.fitted, size, order=1 + len(names))

    def tally(batch: Batch) -> dict[str, Array]:
        costs = document_costs(batch.ids, models, 1 + len(names)) / _STEPS_A_BIT
        return dict(zip(names, costs.T, strict=False))

    return tally


def _fitted(ids: Ragged, size: int, order: int) -> Models:
    bits = size.bit_length()
    counted = map_in_threads(lambda n: _distinct(keys_of(ids, n, bits, size)), range(2, order + 1))
    (pairs, counts), last = counted[0], (1 << bits) - 1
    alone = (np.bincount(pairs & last, minlength=size) + 1) / (len(pairs) + size)
    leave, bigrams = (
        np.zeros((size + 1, 2), np.int64),
        _level(pairs, counts, bits, alone[pairs & last]),
    )
    leave[bigrams.contexts, 0], costs = _cost(bigrams.spare), _cost(bigrams.chances)
    if order == 2:
        return Models(bits, size, _cost(alone), leave, 0, _map(pairs, costs), empty_map(1))

    (triples, counts), last_two = counted[1], (1 << 2 * bits) - 1
    lower = _level(pairs, _distinct(triples & last_two)[1], bits, alone[pairs & last])
    leave[lower.contexts, 1] = _cost(lower.spare)
    pair_map = _map(pairs, np.arange(len(pairs)))
    trigrams = _level(triples, counts, bits, lower.chances[look_up(pair_map, triples & last_two)])
    leaving = _cost(trigrams.spare)  # A document's start is the last context, and is no pair.
    costs |= _cost(lower.chances) << FIELD
    costs[np.searchsorted(pairs, trigrams.contexts[:-1])] |= leaving[:-1] << 2 * FIELD
    fill_map(pair_map, pairs, costs)
    triple_map = _map(triples, _cost(trigrams.chances))
    return Models(bits, size, _cost(alone), leave, leaving[-1], pair_map, triple_map)


def _level(keys: Array, counts: Array, bits: int, below: Array) -> _Level:
    firsts = _firsts(keys >> bits)
    followers, totals = np.diff(firsts, append=len(keys)), np.add.reduceat(counts, firsts)
    chances = below * np.repeat(DISCOUNT * followers, followers)
    chances += counts
    chances -= DISCOUNT
    chances /= np.repeat(totals, followers)
    return _Level(chances, keys[firsts] >> bits, DISCOUNT * followers / totals)


def _distinct(keys: Array) -> tuple[Array, Array]:
    """With how often each occurs. It sorts `keys` in place."""
    keys.sort()
    firsts = _firsts(keys)
    return keys[firsts], np.diff(firsts, append=len(keys))


def _firsts(ascending: Array) -> Array:
    return np.flatnonzero(np.append(True, ascending[1:] != ascending[:-1]))


def _map(keys: Array, values: Array) -> Array:
    fill_map(table := empty_map(len(keys) * 3 // 4 + 1), keys, values)
    return table


def _cost(chances: Array) -> Array:
    steps = np.log2(chances)
    steps *= -_STEPS_A_BIT
    return np.asarray(np.rint(steps, out=steps), np.int64)
