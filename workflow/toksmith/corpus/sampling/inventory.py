"""Read a shard's sources once: a row for each document, and the text that evaluation may need.

A document's first hash decides the hold-out. Its second is its rank: a sample takes the lowest.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from toksmith.arrays import Column, as_ragged, batch_writer
from toksmith.corpus.contents import Contents
from toksmith.corpus.parts import ReadAs
from toksmith.corpus.readers.documents import documents
from toksmith.corpus.readers.pieces import STEP, Pieces, grid_cuts
from toksmith.corpus.readers.source import Source
from toksmith.corpus.sampling.batches import of_group
from toksmith.corpus.sampling.lowest import Lowest
from toksmith.corpus.sampling.mix import (
    FIT_BYTES,
    Division,
    GroupInventory,
    HoldOut,
    Inventory,
    SkippedInPart,
    fit_bytes_of_shard,
)
from toksmith.kernels.fingerprint import fingerprints

_SHORTEST_PIECE, _PIECES_HELD = 128, 8


class _Group:
    def __init__(self, number: int, holdout: HoldOut) -> None:
        self.number, self._holdout, self.contents = number, holdout, Contents()
        self.heldout, self.fit = Lowest(holdout.most_bytes), Lowest(FIT_BYTES)
        self._held_bytes, self._highest = 0, 0
        self._lowest, self._lowest_text = 2**64, b""

    def rows_for(self, pieces: Pieces) -> dict[str, Column]:
        texts = as_ragged(pieces.texts)
        first, rank, characters = fingerprints(texts, self._holdout.seed)
        held = first < np.uint64(int(self._holdout.share * 2**64))
        self.heldout.add(rank, pieces.texts, held)
        self.fit.add(rank, pieces.texts, ~held)
        self._held_bytes += int(texts.lengths[held].sum())
        self._highest, row = max(self._highest, int(rank.max())), int(rank.argmin())
        if int(rank[row]) < self._lowest:
            self._lowest, self._lowest_text = (
                int(rank[row]),
                texts.slice(row, row + 1).flat.tobytes(),
            )
        columns = {"first": first, "rank": rank, "held": held, "position": pieces.positions}
        columns |= {"bytes": texts.lengths.astype(np.int32), "characters": characters}
        return {name: pa.array(column) for name, column in columns.items()}

    def inventory(self, name: str) -> GroupInventory:
        text = self._lowest_text
        spans = _pieces_to_hold(text, min(max(self._holdout.share, 0.1), 0.5))
        lowest = Division(self._lowest % 2**64, len(text), spans)
        return GroupInventory(name, self.contents, self._held_bytes, lowest, self._highest)


def take_inventory(
    sources: Sequence[Source], holdout: HoldOut, folder: Path, *, is_much_of_its_corpus: bool
) -> Inventory:
    """Writes inventory.arrow, heldout.arrow and fit.arrow; for an evaluation text, whole.arrow."""
    groups: dict[str, _Group] = {}
    fit_bytes = partial(fit_bytes_of_shard, is_much_of_its_corpus=is_much_of_its_corpus)
    may_be_text = any(source.part.format in ("text", "tar", "zip") for source in sources)
    with batch_writer(
        folder / ("whole.arrow" if holdout.share == 1 else "inventory.arrow")
    ) as write:
        for pieces in documents(sources):
            if pieces.group not in groups:
                groups[pieces.group] = _Group(len(groups), holdout)
            group = groups[pieces.group]
            group.contents.add(pieces, is_plain_text=may_be_text)
            group.fit.limit = fit_bytes(len(groups))
            columns = {"text": pieces.texts} if holdout.share == 1 else group.rows_for(pieces)
            write(of_group(group.number, columns))
    with (
        batch_writer(folder / "heldout.arrow") as write_heldout,
        batch_writer(folder / "fit.arrow") as write_fit,
    ):
        for group in groups.values():
            group.fit.limit = fit_bytes(len(groups))
            write_heldout(of_group(group.number, group.heldout.columns()))
            write_fit(of_group(group.number, group.fit.columns()))
    skipped = [
        SkippedInPart(index, member, reason, tally.records, tally.bytes)
        for index, source in enumerate(sources)
        for (member, reason), tally in source.findings.skipped.items()
    ]
    read_as = set[ReadAs]().union(*(source.findings.read_as for source in sources))
    return Inventory([g.inventory(name) for name, g in groups.items()], skipped, sorted(read_as))


def _pieces_to_hold(text: bytes, share: float) -> list[tuple[int, int]]:
    """About that share of a document, in ranges spread over it. None if it cannot be cut."""
    step = max(int(len(text) * share / _PIECES_HELD), _SHORTEST_PIECE)
    step = max(min(step, STEP, len(text) // 3), 1)
    cuts = sorted({0, len(text), *grid_cuts(memoryview(text), step, step).tolist()})
    pieces = len(cuts) - 1
    count = max(1, int(pieces * share)) if pieces > 1 else 0
    chosen = (int((n + 0.5) * pieces / count) for n in range(count))
    return [(cuts[piece], cuts[piece + 1]) for piece in chosen]
