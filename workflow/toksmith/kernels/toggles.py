"""Add or drop candidates one at a time, each by its exact effect on the words that hold it.

Margins are estimates that ignore each other: "tion" and "ation" both claim the same gain. Here each
change is made before the next is judged.
"""

import numpy as np

from toksmith.kernels.lattice import Lattice
from toksmith.kernels.loader.jit import kernel, step
from toksmith.kernels.loader.machine import prefetch, u64
from toksmith.kernels.margins import fewest_from
from toksmith.kernels.ragged import Array, Ragged


class Toggler:
    def __init__(self, lattice: Lattice, chosen: Array) -> None:
        """It changes `chosen` in place."""
        self._lattice, self._chosen = lattice, chosen.view(np.uint8)
        ends, latest = np.zeros(len(chosen) + 1, np.int64), np.full(len(chosen), -1, np.int32)
        _index(lattice, latest, ends[1:], np.empty(0, np.int32))
        self._words = Ragged(np.empty(ends.sum(), np.int32), np.cumsum(ends))
        latest[:] = -1
        _index(lattice, latest, self._words.offsets[:-1].copy(), self._words.values)
        self._after = np.empty(int(np.diff(lattice.cuts).max(initial=0)) + 1, np.int32)
        self._tokens, self._trial = np.empty((2, len(lattice.counts)), np.int32)
        _count_tokens(lattice, self._chosen, self._after, self._tokens)

    def toggle(self, candidates: Array, limits: Array, most: int) -> Array:
        """Toggle each that adds fewer tokens than its limit, until `most` have been.

        Returns the tokens that each would add, for as many as were judged.
        """
        changes, room = np.empty(len(candidates), np.int64), (self._after, self._trial)
        state = self._chosen, self._tokens
        return changes[
            : _toggle(self._lattice, self._words, state, room, candidates, limits, most, changes)
        ]


@kernel
def _index(lattice: Lattice, latest: Array, ends: Array, words: Array) -> None:
    """List the words that hold each candidate; with no room for `words`, only count them."""
    for word in range(len(lattice.counts)):
        for at in range(lattice.cuts[word], lattice.cuts[word + 1]):
            piece = lattice.longest[u64(at)]
            while piece >= 256 and latest[u64(piece)] != word:  # Else its prefixes have it too.
                latest[u64(piece)] = word
                if len(words):
                    words[ends[u64(piece)]] = word
                ends[u64(piece)] += 1
                piece = lattice.links[u64(piece), 1]


@step
def _fewest(lattice: Lattice, word: int, chosen: Array, after: Array) -> int:
    start, length = lattice.cuts[word], lattice.cuts[word + 1] - lattice.cuts[word]
    after[length] = 0
    for at in range(length - 1, -1, -1):
        piece = lattice.longest[u64(start + at)]
        after[u64(at)] = fewest_from(at, piece, lattice.links, chosen, after)
    return int(np.int64(after[0]))


@kernel
def _count_tokens(lattice: Lattice, chosen: Array, after: Array, tokens: Array) -> None:
    for word in range(len(tokens)):
        tokens[word] = _fewest(lattice, word, chosen, after)


@kernel
def _toggle(
    lattice: Lattice,
    holding: Ragged,
    state: tuple[Array, Array],
    room: tuple[Array, Array],
    candidates: Array,
    limits: Array,
    most: int,
    changes: Array,
) -> int:
    (chosen, tokens), (after, trial) = state, room
    for place in range(len(candidates)):
        if most <= 0:
            return place
        piece, change = candidates[place], 0
        words = holding.values[holding.offsets[piece] : holding.offsets[piece + 1]]
        chosen[piece] ^= 1
        for index in range(len(words)):
            prefetch(lattice.cuts, words[min(index + 4, len(words) - 1)])
            prefetch(lattice.longest, lattice.cuts[words[min(index + 2, len(words) - 1)]])
            trial[index] = _fewest(lattice, words[index], chosen, after)
            change += (trial[index] - tokens[words[index]]) * lattice.counts[words[index]]
        changes[place] = change
        if change < limits[place]:
            most -= 1
            for index in range(len(words)):
                tokens[words[index]] = trial[index]
        else:
            chosen[piece] ^= 1
    return len(candidates)
