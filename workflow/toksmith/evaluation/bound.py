"""A proved lower bound on the tokens that any vocabulary of one size gives for some words.

kernels/tolls.py has the argument. A substring that is no candidate gets tolls too, on paper: each
of its edges costs the whole cap of its word, so no path is cheaper for it, and together they
collect at most the floor. So the bound covers every vocabulary, not only those of the candidates.
"""

import numpy as np

from toksmith import progress
from toksmith.kernels.lattice import build_lattice, lanes_of
from toksmith.kernels.ragged import Array
from toksmith.kernels.tolls import UNIT, Edges, cheapest_paths, count_edges, edges_of, step_flows
from toksmith.process import map_in_threads
from toksmith.training.candidates import after_the_bytes, substrings_for
from toksmith.words.budget import LATTICE_WORD_BYTES
from toksmith.words.counts import WordCounts

_MOST_EDGES = 160_000_000
_FEWEST_STEPS, _MOST_STEPS, _EDGE_STEPS = 1200, 10_000, 10**10
_CHECK_EVERY, _ENOUGH = 200, 2e-5  # If so many steps raise the bound by less, they get shorter.
_SLOWEST = 1 / 32
_SHARE_STEP = 0.6


def fewest_possible(table: WordCounts, learned: int, longest: int) -> int | None:
    """With the bytes and so many `learned` tokens of up to `longest` bytes.

    None if the words are too many. They start at offset 0.
    """
    if len(table.words.flat) > LATTICE_WORD_BYTES:
        return None
    pieces, caps, floor = substrings_for(table, learned, longest)
    lattice = build_lattice(*table, after_the_bytes(pieces))
    if (edges := int(count_edges(lattice).sum())) > _MOST_EDGES:
        return None
    programme = _Programme(map_in_threads(edges_of, lanes_of(lattice)), len(lattice.links), floor)
    steps = min(max(_EDGE_STEPS // max(edges, 1), _FEWEST_STEPS), _MOST_STEPS)

    best, done = int(table.counts.sum()), 0
    progress.follow(lambda: done, steps, "steps")
    while done < steps and programme.pace > _SLOWEST:
        for _ in range(_CHECK_EVERY):
            programme.step(learned)
            done += 1
        earlier, best = best, max(best, programme.proved(learned, caps))
        if best - earlier <= _ENOUGH * best:
            programme.pace /= 2
    return best


class _Programme:
    """Each candidate's share in the vocabulary, and the edges' flows and tolls."""

    def __init__(self, lanes: list[Edges], candidates: int, floor: int) -> None:
        self._lanes, self._floor, self._price = lanes, floor, float(floor)
        self.pace = 1.0
        self._weights = np.zeros(candidates)  # How often each occurs.
        for edges in lanes:
            counts = np.repeat(edges.counts, np.diff(edges.firsts[edges.cuts]))
            self._weights += np.bincount(edges.pieces, counts, candidates)
        self._weights = np.maximum(self._weights, 1)
        self._weights[:256] = np.inf  # The bytes are free, and never get a toll.
        for edges in lanes:
            edges.tolls[:] = np.minimum(floor / self._weights, 8).astype(np.float32)[edges.pieces]
        self._shares, self._collected = np.zeros(candidates), np.zeros(candidates, np.int64)
        self._live = np.zeros(0, np.int64)  # The candidates that may have a share.

    def step(self, learned: int) -> None:
        is_near = self._collected > int(0.8 * self._price * UNIT)
        is_near[self._live[self._shares[self._live] > 0]] = True
        live = self._live = np.flatnonzero(is_near)
        old, strides = self._shares[live], self.pace * _SHARE_STEP / self._weights[live]
        wanted = old + strides * self._collected[live] / UNIT
        self._price = _price(wanted, strides, learned, self._price)
        self._shares[live] = np.clip(wanted - strides * self._price, 0, 1)
        ahead = np.zeros(len(self._shares), np.float32)
        ahead[live], ahead[:256] = 2 * self._shares[live] - old, np.inf

        self._collected, *others = map_in_threads(
            lambda e: step_flows(e, ahead, self.pace), self._lanes
        )
        for more in others:
            self._collected += more

    def proved(self, learned: int, caps: Array) -> int:
        """In whole numbers, so that no rounding can raise it.

        A candidate that collects less than the price may as well collect it, spread over its edges.
        """
        raises = np.maximum(self._price - self._collected / UNIT, 0) / self._weights
        collected, cost, first = np.zeros(len(raises), np.int64), 0, 0
        for edges in self._lanes:
            theirs = caps[first : (first := first + len(edges.counts))]
            cost += cheapest_paths(edges, theirs, raises, collected)
        left_out = np.full(learned, self._floor * UNIT)
        largest = np.sort(np.append(collected, left_out))[::-1][:learned]
        return -((int(largest.sum()) - cost) // UNIT)


def _price(wanted: Array, strides: Array, learned: int, guess: float) -> float:
    """What a token must collect for the shares to add up to `learned`, by Newton's method."""
    low, high, price = 0.8 * guess, float((wanted / strides).max(initial=guess)), guess
    for _ in range(30):
        shares = wanted - strides * price
        excess = float(np.clip(shares, 0, 1).sum()) - learned
        if abs(excess) <= 1e-5 * learned or (excess < 0 and price == low):
            break
        low, high = (price, high) if excess > 0 else (low, price)
        slope = float(strides[(shares > 0) & (shares < 1)].sum())
        price = price + excess / slope if slope else -1
        price = price if low < price < high else (low + high) / 2
    return price
