"""Choose, among candidates, the vocabulary that encodes some words in the fewest tokens.

The search starts from a vocabulary that is too large, and drops the tokens that are worth least, a
few at a time. Each round then adds candidates that would gain, and drops as many tokens again.
Among short words, each such change is judged exactly. Among long spans that would take too long, so
the margins decide.
"""

import numpy as np

from toksmith import progress
from toksmith.kernels.holders import MANY
from toksmith.kernels.lattice import build_lattice
from toksmith.kernels.margins import margins
from toksmith.kernels.ragged import Array, Ragged
from toksmith.kernels.toggles import Toggler
from toksmith.words.counts import HeldWords

_FIRST_DROPS, _LATER_DROPS = 5, 2  # Passes over the words.
_GAINS = (
    0.9,
    0.7,
    0.8,
)  # In each exact round, what a new token must gain, as a share of the price.
_ADDED = (0.1, 0.05, 0.03, 0.02)  # In each other round, the new tokens as a share of the size.
# Two tokens that can stand in for each other both seem worthless. This spares the one in use.
_WORTH_A_USE = 0.05
_NARROW_WORTH = 1 / 32


def choose(
    words: HeldWords, candidates: Ragged, start: Array, size: int, *, exactly: bool, broad: bool
) -> Array:
    """Which candidates make `size` tokens. If `broad`, those of few documents count for little."""
    search, rounds = _Search(words, candidates, start, size, broad), 0
    progress.follow(lambda: rounds, 1 + len(_GAINS if exactly else _ADDED), "rounds")
    search.drop(_FIRST_DROPS)
    toggler = Toggler(search.lattice, search.chosen) if exactly else None
    for share in _GAINS if toggler else _ADDED:
        rounds += 1
        if toggler:
            search.swap_exactly(toggler, share)
        else:
            search.swap(share)
    return search.chosen


class _Search:
    def __init__(
        self, words: HeldWords, candidates: Ragged, start: Array, size: int, broad: bool
    ) -> None:
        # Read backwards, the lattice breaks ties as `tokenizers` does: by the longest last piece.
        (text, counts), holders = words
        mirrored = Ragged.from_lengths(text.flat[::-1].copy(), text.lengths[::-1])
        self.lattice = build_lattice(mirrored, counts[::-1], _each_mirrored(candidates))
        self._holders, self._size, self._broad = holders[::-1].copy(), size, broad
        self.chosen, self._price = start.copy(), 0.0  # The price is what the weakest token saves.
        self._was_narrow = np.zeros(len(start), bool)
        self._weights = np.ones(len(start))  # Of the tokens that each candidate saves.

    @property
    def _excess(self) -> int:
        return int(self.chosen.sum()) - self._size

    def drop(self, passes: int) -> None:
        """Down to the size, in ever smaller steps."""
        for left in range(passes, 0, -1):
            if (excess := self._excess) > 0:
                worth = self._worth(gains=False)
                going = _ranked(worth, self.chosen)[: excess - excess * (left - 1) // (left + 1)]
                self.chosen[going], self._price = False, float(worth[going[-1]])

    def swap(self, share: float) -> None:
        worth = self._worth(gains=True)
        best = _ranked(-worth, ~self.chosen & (worth > 0))
        self.chosen[best[: int(share * self._size) + 1]] = True
        self.drop(_LATER_DROPS)

    def swap_exactly(self, toggler: Toggler, share: float) -> None:
        """A token that gains less than the price may still make another one needless."""
        worth, least = self._worth(gains=True), share * self._price
        best = _ranked(-worth, ~self.chosen & (worth > least))
        toggler.toggle(best, -least / self._weights[best], self._size)

        worth = self._worth(gains=False, a_use=0)
        while (excess := self._excess) > 0:
            weakest = _ranked(worth, self.chosen)[: max(excess // 3, min(excess, 30))]
            self._price, weights = float(worth[weakest[-1]]), self._weights[weakest]
            losses = toggler.toggle(weakest, self._price / weights + 0.5, excess)
            worth[weakest[: len(losses)]] = losses * weights[: len(losses)]

    def _worth(self, *, gains: bool, a_use: float = _WORTH_A_USE) -> Array:
        found = margins(self.lattice, self._holders, self.chosen, gains=gains)
        if self._broad:
            is_narrow = found.holders != MANY
            self._was_narrow |= is_narrow & (found.uses > 0)
            self._weights = np.where(
                is_narrow | (self._was_narrow & ~self.chosen), _NARROW_WORTH, 1
            )
        worth = (found.worth + a_use * found.uses) * self._weights
        worth[:256] = np.inf
        return np.asarray(worth)


def _ranked(values: Array, among: Array) -> Array:
    """Those candidates, lowest value first."""
    places = np.flatnonzero(among)
    return places[np.argsort(values[places], kind="stable")]


def _each_mirrored(pieces: Ragged) -> Ragged:
    ends = np.repeat(pieces.offsets[:-1] + pieces.offsets[1:] - 1, pieces.lengths)
    places = ends - np.arange(pieces.offsets[0], pieces.offsets[-1])
    return Ragged.from_lengths(pieces.values[places], pieces.lengths)
