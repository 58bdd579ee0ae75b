"""Every way to cut words into candidate pieces.

Each byte notes the longest candidate that starts there, and each candidate its longest proper
prefix among the others. Following those links gives every piece that starts at a byte. Candidates 0
to 255 are the bytes themselves, and the others follow by length.

    candidates a b ab abb,   word "abb":    byte 0: abb -> ab -> a     byte 1: b     byte 2: b
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from toksmith.kernels.ragged import Array, Ragged
from toksmith.kernels.trie import build_trie, longest_at_each_byte
from toksmith.process import map_in_threads, thread_count

BYTES = Ragged(np.arange(256, dtype=np.uint8), np.arange(257))
NONE = -1


class Lattice(NamedTuple):
    longest: Array  # byte -> candidate
    cuts: Array  # Where each word starts, and where the last one ends.
    counts: Array
    links: Array  # candidate -> its length, and the next shorter candidate or NONE


def build_lattice(words: Ragged, counts: Array, candidates: Ragged) -> Lattice:
    """`words` starts at offset 0."""
    trie = build_trie(candidates, np.arange(candidates.rows))
    longest = np.empty(len(words.flat), np.int32)
    map_in_threads(lambda part: longest_at_each_byte(part, trie, longest), words.blocks(1 << 20))

    ends = candidates.offsets[1:] - candidates.offsets[0] - 1
    prefixes = Ragged.from_lengths(np.delete(candidates.flat, ends), candidates.lengths - 1)
    shorter = np.full(len(prefixes.flat) + 1, NONE, np.int32)
    longest_at_each_byte(prefixes, trie, shorter)
    links = np.stack([candidates.lengths, shorter[prefixes.offsets[:-1]]], axis=1).astype(np.int32)
    links[:256, 1] = NONE
    return Lattice(longest, words.offsets, counts.astype(np.int64), links)


def lanes_of(lattice: Lattice) -> list[Lattice]:
    """About equal runs of words, one for each thread."""
    lanes = min(thread_count(), 1 + len(lattice.longest) // 100_000)
    bounds = np.searchsorted(lattice.cuts, np.linspace(0, lattice.cuts[-1], lanes + 1))
    return [
        lattice._replace(cuts=lattice.cuts[start : end + 1], counts=lattice.counts[start:end])
        for start, end in pairwise(bounds)
    ]
