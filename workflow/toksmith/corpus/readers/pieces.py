"""Cut a long document into pieces, so that it can be sampled, held out and trained on in bounds.

Each step of a fixed grid has one cut: after the next line end, or else before the next space, or
else between characters. A cut depends only on its own step, so jobs can share a large file.
"""

import re
from typing import NamedTuple

import numpy as np

from toksmith.arrays import TEXT, Texts, as_arrow, as_ragged
from toksmith.kernels.fingerprint import fingerprints
from toksmith.kernels.ragged import Array, Ragged

LONGEST = 1 << 20
STEP = 16 << 10
_LINE_END, _SPACE = re.compile(b"\n"), re.compile(b" ")


class Pieces(NamedTuple):
    texts: Texts
    positions: Array  # Where each starts in its document; 0 for a whole one.
    group: str = ""

    @property
    def continues(self) -> Array:
        """For each: is it more of the one before?"""
        return np.append(False, self.positions[1:] > 0)


class DocumentHashes:
    """Gives the pieces of a document, in one batch after another, the hash of its first."""

    def __init__(self) -> None:
        self._latest: int | None = None

    def of(self, pieces: Pieces) -> Array:
        hashes = fingerprints(as_ragged(pieces.texts), seed=-2)[0].astype(np.uint32)
        if pieces.positions[0] and self._latest is not None:
            hashes[0] = self._latest
        firsts = np.where(pieces.positions == 0, np.arange(len(hashes)), 0)
        hashes = hashes[np.maximum.accumulate(firsts)]
        self._latest = int(hashes[-1])
        return hashes


class Grouped(NamedTuple):
    """Whole documents of many groups."""

    texts: Texts
    groups: Array  # For each text, an index into `names`.
    names: list[str]


def rejoined(texts: Texts, continues: Array) -> Texts:
    values, offsets = as_ragged(texts)
    return as_arrow(Ragged(values, offsets[np.append(~continues, True)]), TEXT)


def grid_cuts(data: memoryview, first: int, step: int) -> Array:
    """The cuts for the steps that start at `first`, `first + step` and so on."""
    cuts = []
    for start in range(first, len(data), step):
        if line_end := _LINE_END.search(data, start, start + step):
            cut = line_end.end()
        elif space := _SPACE.search(data, start, start + step):
            cut = space.start()
        else:
            cut = start
            while cut < min(len(data), start + 3) and data[cut] & 0xC0 == 0x80:
                cut += 1
        cuts.append(cut)
    return np.array(cuts, np.int64)
