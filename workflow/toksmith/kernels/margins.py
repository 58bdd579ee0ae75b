"""What each candidate is worth to a vocabulary that encodes by the fewest tokens.

`after[n]` is the fewest tokens from byte n to the word's end, and `before[n]` from its start to
byte n. The best path through a piece from a to b is then before[a] + 1 + after[b]. A piece outside
the vocabulary gains what that is below the best. A piece on the best path would lose at most what
the best path that is cut inside it is above the best, and nothing if another best path spans it.

    vocabulary a b c ab,   word "abc":   path ab c,   dropping ab loses 1,   adding abc gains 1

Of equal paths, the one whose first piece is longest is taken. All sums are of integers, so the
result does not depend on the threads.
"""

from typing import NamedTuple

import numpy as np

from toksmith.kernels.holders import MANY, add_holders, united
from toksmith.kernels.lattice import NONE, Lattice, lanes_of
from toksmith.kernels.loader.jit import kernel, step
from toksmith.kernels.loader.machine import prefetch, u64
from toksmith.kernels.ragged import Array
from toksmith.process import map_in_threads

_WORTH, _USES, _HOLDERS, _REACHED = range(4)
_TOO_MANY, _FAR = u64(0), 1 << 30


class Margins(NamedTuple):
    """For each candidate."""

    worth: Array  # The loss if it is in the vocabulary, and otherwise the gain.
    uses: Array
    holders: Array  # Of the words in which it is used, or would gain.


class _Vocabulary(NamedTuple):
    chosen: Array
    lengths: Array  # candidate -> the lengths of its chosen prefixes, a byte each; or _TOO_MANY


def margins(lattice: Lattice, holders: Array, chosen: Array, *, gains: bool) -> Margins:
    """Without `gains`, which take longer, only the `chosen` candidates get a worth."""
    vocabulary = _Vocabulary(chosen.view(np.uint8), np.zeros(len(chosen), np.uint64))
    _pack_lengths(lattice.links, vocabulary)

    def measure(lane: Lattice) -> Array:
        sums = np.zeros((len(chosen), 4), np.int64)
        after, before = np.empty((2, int(np.diff(lane.cuts).max(initial=0)) + 1), np.int32)
        theirs = holders[np.searchsorted(lattice.cuts, lane.cuts[0]) :]
        _measure(lane, theirs, vocabulary, gains, after, before, sums)
        return sums

    total, *others = map_in_threads(measure, lanes_of(lattice))
    for sums in others:
        total[:, :_HOLDERS] += sums[:, :_HOLDERS]
        add_holders(total[:, _HOLDERS], np.arange(len(total)), sums[:, _HOLDERS])
    return Margins(total[:, _WORTH], total[:, _USES], total[:, _HOLDERS])


@kernel
def _pack_lengths(links: Array, vocabulary: _Vocabulary) -> None:
    """A candidate comes after its prefixes."""
    chosen, lengths = vocabulary
    for candidate in range(len(chosen)):
        length, shorter = links[candidate, 0], links[candidate, 1]
        packed = lengths[shorter] if shorter != NONE else u64(0)
        if chosen[candidate]:
            fits = length < 256 and packed >> u64(56) == 0 and (packed or shorter == NONE)
            packed = packed << u64(8) | u64(length) if fits else _TOO_MANY
        lengths[candidate] = packed


@step
def fewest_from(at: int, piece: int, links: Array, chosen: Array, after: Array) -> int:
    """`piece` is the longest candidate at that byte, and `after` is known for the later ones."""
    best = _FAR
    while piece != NONE:
        through = after[u64(at + links[u64(piece), 0])] + _FAR * (1 - chosen[u64(piece)])
        best, piece = min(best, through), links[u64(piece), 1]
    return best + 1


@step
def _fewest_after(longest: Array, links: Array, vocabulary: _Vocabulary, after: Array) -> None:
    after[len(longest)] = 0
    for at in range(len(longest) - 1, -1, -1):
        prefetch(vocabulary.lengths, longest[u64(max(at - 8, 0))])
        packed, best = vocabulary.lengths[u64(longest[u64(at)])], _FAR
        if packed == _TOO_MANY:
            after[u64(at)] = fewest_from(at, longest[u64(at)], links, vocabulary.chosen, after)
            continue
        for shift in range(0, 64, 8):  # Always eight, which is quicker than finding the last.
            best = min(best, after[u64(at) + max(packed >> u64(shift) & u64(255), u64(1))])
        after[u64(at)] = best + 1


@step
def _fewest_before(longest: Array, links: Array, vocabulary: _Vocabulary, before: Array) -> None:
    for at in range(len(longest) + 1):
        before[u64(at)] = at
    for at in range(len(longest)):
        packed, through = vocabulary.lengths[u64(longest[u64(at)])], before[u64(at)] + 1
        piece = longest[u64(at)] if packed == _TOO_MANY else NONE
        while piece != NONE:
            if vocabulary.chosen[u64(piece)]:
                end = u64(at + links[u64(piece), 0])
                before[end] = min(before[end], through)
            piece = links[u64(piece), 1]
        while packed:
            end = u64(at) + (packed & u64(255))
            before[end] = min(before[end], through)
            packed >>= u64(8)


@step
def _first_piece(at: int, longest: Array, links: Array, chosen: Array, after: Array) -> int:
    """Of the best path from a byte."""
    piece = int(np.int64(longest[u64(at)]))
    while not (chosen[u64(piece)] and after[u64(at + links[u64(piece), 0])] < after[u64(at)]):
        piece = links[u64(piece), 1]
    return piece


@step
def _credit(sums: Array, piece: int, worth: int, holders: int) -> None:
    sums[u64(piece), _WORTH] += worth
    if sums[u64(piece), _HOLDERS] != MANY:
        sums[u64(piece), _HOLDERS] = united(sums[u64(piece), _HOLDERS], holders)


@kernel
def _measure(
    lattice: Lattice,
    holders: Array,
    vocabulary: _Vocabulary,
    gains: bool,
    after: Array,
    before: Array,
    sums: Array,
) -> None:
    links = lattice.links
    for word in range(len(lattice.counts)):
        start, count = lattice.cuts[word], lattice.counts[word]
        longest = lattice.longest[start : lattice.cuts[word + 1]]
        _fewest_after(longest, links, vocabulary, after)
        _fewest_before(longest, links, vocabulary, before)
        at = reach = 0  # The furthest that a piece of another best path has gone.
        while at < len(longest):
            piece = _first_piece(at, longest, links, vocabulary.chosen, after)
            end = at + links[u64(piece), 0]
            loss = 0 if reach >= end else end - at - 1
            for inside in range(at + 1, end):
                slack = before[u64(inside)] + after[u64(inside)] - after[0]
                loss = min(loss, slack)
                if not slack:
                    other = _first_piece(inside, longest, links, vocabulary.chosen, after)
                    reach = max(reach, inside + links[u64(other), 0])
            _credit(sums, piece, count * loss, holders[word])
            sums[u64(piece), _USES] += count
            at = end
        for at in range(len(longest) if gains else 0):
            piece, spare = longest[u64(at)], after[0] - before[u64(at)] - 1
            while piece >= 256:
                end = at + links[u64(piece), 0]
                gain = spare - after[u64(end)]
                if (
                    gain > 0 and sums[u64(piece), _REACHED] <= start + at
                ):  # It cannot overlap itself.
                    _credit(sums, piece, count * gain, holders[word])
                    sums[u64(piece), _REACHED] = start + end
                piece = links[u64(piece), 1]
