"""An inventory of whole documents, from those of their pieces. An encoding samples from it.

A document of one piece keeps its hashes, so it is chosen as it is for training.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from toksmith.arrays import batch_writer, read_batches
from toksmith.corpus.sampling.batches import of_group
from toksmith.kernels.ragged import Array

Columns = dict[str, Array]


def write_whole_inventory(inventories: Sequence[Path], path: Path, hashes: Path) -> None:
    """Also writes each document's first hash to `hashes`, for the choice of validation text."""
    with batch_writer(path) as write, open(hashes, "wb") as file:
        for group, columns in _documents(inventories):
            count = len(columns["first"])
            file.write(columns["first"].data)
            columns |= {"held": np.zeros(count, bool), "position": np.zeros(count, np.int64)}
            write(of_group(group, {name: pa.array(column) for name, column in columns.items()}))


def _documents(inventories: Sequence[Path]) -> Iterator[tuple[int, Columns]]:
    """A batch waits until it is known that its last document goes no further."""
    waiting: tuple[int, Columns] | None = None
    for batch in (batch for path in inventories for batch in read_batches(path)):
        positions = batch["position"].to_numpy()
        weights = 2 * positions.astype(np.uint64) + np.uint64(1)  # So that the order counts.
        pieces = {name: batch[name].to_numpy() * weights for name in ("first", "rank")}
        pieces |= {
            name: batch[name].to_numpy().astype(np.int64) for name in ("bytes", "characters")
        }
        starts = np.flatnonzero(np.append(True, positions[1:] == 0))
        columns = {name: np.add.reduceat(column, starts) for name, column in pieces.items()}
        if waiting and positions[0]:
            for name, column in columns.items():
                waiting[1][name][-1:] += column[:1]
            columns = {name: column[1:] for name, column in columns.items()}
        if len(columns["first"]):
            yield from [waiting] if waiting else ()
            waiting = batch["group"][0].as_py(), columns
    yield from [waiting] if waiting else ()
