"""Documents as ids on their way to a file: in memory, or on disk."""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple, Self

import numpy as np

from toksmith.arrays import as_arrow, as_ragged
from toksmith.kernels.ragged import Array, Ragged

BLOCK_TOKENS = 4 << 20


class StoredIds(NamedTuple):
    """Documents that lie one after another in a file. They are mapped only as they are used."""

    path: Path
    offsets: Array  # In tokens.
    dtype: np.dtype[np.generic]

    @property
    def lengths(self) -> Array:
        return np.diff(self.offsets)

    def slice(self, start: int, stop: int) -> Self:
        return self._replace(offsets=self.offsets[start : stop + 1])

    def blocks(self) -> Iterator[Array]:
        start, end = int(self.offsets[0]), int(self.offsets[-1])
        for at in range(start, end, BLOCK_TOKENS):
            yield self._map(at, min(at + BLOCK_TOKENS, end))

    def mapped(self) -> Ragged:
        start, end = int(self.offsets[0]), int(self.offsets[-1])
        values = self._map(start, end) if end > start else np.empty(0, self.dtype)
        return Ragged(values, self.offsets - start)

    def _map(self, start: int, end: int) -> Array:
        return np.memmap(self.path, self.dtype, "r", start * self.dtype.itemsize, end - start)


Ids = Ragged | StoredIds


class IdBatch(NamedTuple):
    ids: Ids
    corpora: Array  # For each document, the number of its corpus.


def write_ids(ids: Ids, file: BinaryIO) -> None:
    for block in ids.blocks() if isinstance(ids, StoredIds) else [ids.flat]:
        file.write(block.data)


def rows_of(ids: Ragged, rows: Array) -> Ragged:
    """These documents, in this order."""
    width = ids.values.itemsize
    taken = as_ragged(as_arrow(Ragged(ids.values.view(np.uint8), ids.offsets * width)).take(rows))
    return Ragged(taken.flat.view(ids.values.dtype), taken.offsets // width)
