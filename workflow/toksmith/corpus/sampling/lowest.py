"""Keep the documents of lowest rank, up to a size, from a stream of any length."""

import numpy as np
import pyarrow as pa

from toksmith.arrays import TEXT, Column, Texts, as_ragged
from toksmith.kernels.ragged import Array


class Lowest:
    """Also keeps the document that crosses the limit, so that shards combine exactly."""

    def __init__(self, limit: int) -> None:
        self.limit, self._size = limit, 0  # The limit may be lowered later.
        self._bound = np.uint64(2**64 - 1)
        self._ranks, self._texts = [np.empty(0, np.uint64)], [pa.array([], TEXT)]

    def add(self, ranks: Array, texts: Texts, eligible: Array | np.bool_) -> None:
        chosen = np.flatnonzero(eligible & (ranks <= self._bound))
        self._ranks.append(ranks[chosen])
        self._texts.append(texts.take(chosen))
        self._size += len(as_ragged(self._texts[-1]).flat)
        if self._size > 2 * self.limit:
            self._shrink()

    def columns(self) -> dict[str, Column]:
        self._shrink()
        return {"rank": pa.array(self._ranks[0]), "text": self._texts[0]}

    def texts(self) -> Texts:
        """In order of rank, and within the limit unless the first alone is over it."""
        self._shrink()
        texts = self._texts[0]
        return texts.slice(0, len(texts) - (self._size > self.limit and len(texts) > 1))

    def _shrink(self) -> None:
        ranks, texts = np.concatenate(self._ranks), pa.concat_arrays(self._texts)
        order = np.argsort(ranks, kind="stable")
        sizes = np.cumsum(as_ragged(texts).lengths[order])
        order = order[: np.searchsorted(sizes, self.limit) + 1]
        self._ranks, self._texts = [ranks[order]], [texts.take(order)]
        self._size = int(sizes[len(order) - 1]) if len(order) else 0
        if self._size >= self.limit:
            self._bound = ranks[order[-1]]
