"""A dataset's choice for each document of one shard: a byte in a file, beside the inventory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from toksmith.arrays import read_batches
from toksmith.corpus.sampling.batches import GroupBatches
from toksmith.corpus.sampling.mix import Division
from toksmith.kernels.ragged import Array

FILTERED, DUPLICATE, HELD_OUT = 253, 254, 255  # A lower choice is a number of copies.
DIVIDED = 128  # It is added to the copies of a document of which some pieces are held out.
_COLUMNS = ("first", "rank", "held", "position", "bytes", "characters")


class Rows(NamedTuple):
    """A batch of the inventory. Writing to `choices` writes to the file."""

    first: Array
    rank: Array
    held: Array
    position: Array
    bytes: Array
    characters: Array
    choices: Array
    held_in_pieces: Array  # Bytes.

    @property
    def open(self) -> Array:
        return self.choices < FILTERED


class DivisionTable:
    """The documents that the fallback holds out, from every corpus that has a copy."""

    def __init__(self, divisions: Iterable[Division]) -> None:
        self.by_rank = {division.rank: division for division in divisions}
        ordered = [self.by_rank[rank] for rank in sorted(self.by_rank)]
        self._ranks = np.array([division.rank for division in ordered], np.uint64)
        self._held_sizes = np.array(
            [sum(end - start for start, end in division.held) for division in ordered], np.int32
        )

    def find_held_sizes(self, ranks: Array) -> Array:
        """Return how many bytes of each document the fallback holds out."""
        if not self.by_rank:
            return np.broadcast_to(np.int32(0), len(ranks))
        indices = np.searchsorted(self._ranks, ranks).clip(max=len(self._ranks) - 1)
        return np.where(self._ranks[indices] == ranks, self._held_sizes[indices], 0)


@dataclass
class Selection:
    """Of one corpus's rows. The corpora of a shard share its file of choices."""

    corpus: str
    inventory: GroupBatches
    file_size: int  # Of the one document that the shard is a part of; else 0.
    path: Path
    uses_fallback: bool  # If so, the hash holds out none of this corpus's documents.
    divisions: DivisionTable

    def rows(self) -> Iterator[Rows]:
        choices = np.asarray(np.memmap(self.path, np.uint8, "r+"))
        for start, batch in zip(self.inventory.first_rows, self.inventory, strict=True):
            columns = {name: batch[name].to_numpy(zero_copy_only=False) for name in _COLUMNS}
            held_sizes = self.divisions.find_held_sizes(columns["rank"])
            if self.divisions.by_rank:
                is_held_by_hash = columns["held"] & (not self.uses_fallback)
                columns["held"] = is_held_by_hash | (held_sizes == columns["bytes"])
                held_sizes = np.where(columns["held"], 0, held_sizes)
            yield Rows(
                **columns,
                choices=choices[start : start + batch.num_rows],
                held_in_pieces=held_sizes,
            )


def list_divided_ranks(inventory: Path, choices: Array) -> list[int]:
    """List, in row order, the rank of each chosen document of which some pieces are held out."""
    rows = np.flatnonzero(is_divided(choices))
    if not len(rows):
        return []
    ranks = np.concatenate([batch["rank"].to_numpy() for batch in read_batches(inventory)])
    return list(map(int, ranks[rows]))


def is_divided(choices: Array) -> Array:
    return np.asarray((choices > DIVIDED) & (choices < FILTERED))


def copies_in(choices: Array) -> Array:
    return np.where(choices < FILTERED, choices % DIVIDED, 0)


def bytes_taken(sizes: Array, positions: Array, truncate: int | None) -> Array:
    """Of each piece, what lies within the first `truncate` bytes of its document."""
    return np.clip(truncate - positions, 0, sizes) if truncate else sizes.astype(np.int64)
