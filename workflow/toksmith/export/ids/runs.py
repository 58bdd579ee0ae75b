"""One source's ids in the store, as sorted runs; and many sources' runs merged into one order.

`ids` holds the tokens, and `documents` a row for each document. A shuffle gives each row a random
key. Since each run is sorted by key, a range of keys is one stretch of each run: the merge reads
those stretches, sorts them in memory, and goes on to the next range.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

from toksmith.export.ids.batches import BLOCK_TOKENS, IdBatch, StoredIds, rows_of, write_ids
from toksmith.export.ids.settings import Counts, Run, Runs, Split, Tally
from toksmith.kernels.ragged import Array, Ragged
from toksmith.process import stream_in_threads

RUN_TOKENS, RANGE_TOKENS = 16 << 20, 8 << 20
_ROW = np.dtype([("key", "<u8"), ("start", "<i8"), ("length", "<i8"), ("corpus", "<i2")])
_SPLITS: tuple[Split, Split] = ("train", "validation")


class Placed(NamedTuple):
    """Documents of one corpus, with what becomes of each."""

    ids: Ragged | StoredIds  # If it is stored, it is one long document.
    corpus: int
    copies: Array
    in_validation: Array
    lossy: Array


class RunWriter(ExitStack):
    def __init__(
        self, folder: Path, corpora: list[str], shuffle_seed: Sequence[int] | None
    ) -> None:
        super().__init__()
        self._ids = self.enter_context(open(folder / "ids", "wb"))  # noqa: SIM115
        self._table = self.enter_context(open(folder / "documents", "wb"))  # noqa: SIM115
        self._random = np.random.PCG64(shuffle_seed) if shuffle_seed else None
        self._corpora, self._tally = corpora, Tally()
        self._runs: list[Run] = []
        self._waiting: list[Placed] = []
        self._tokens = self._rows = self._waiting_tokens = 0

    def add(self, placed: Placed) -> None:
        lengths = placed.ids.lengths
        for split, chosen in zip(
            _SPLITS, (~placed.in_validation, placed.in_validation), strict=True
        ):
            if (copies := placed.copies * chosen).any():
                counts = Counts(
                    int(copies.sum()), int(copies @ lengths), int(copies @ placed.lossy)
                )
                corpora = self._tally.setdefault(split, {})
                corpora.setdefault(self._corpora[placed.corpus], Counts()).add(counts)
        if isinstance(placed.ids, StoredIds):
            self._flush()
            write_ids(placed.ids, self._ids)
            for key in self._keys(np.zeros(placed.copies[0], np.uint64)):
                rows = np.array([(key, self._tokens, lengths[0], placed.corpus)], _ROW)
                self._add_run(_SPLITS[int(placed.in_validation[0])], rows)
            self._tokens += int(lengths[0])
            return
        self._waiting.append(placed)
        self._waiting_tokens += int(lengths.sum()) + 16 * int(placed.copies.sum())
        if self._waiting_tokens > RUN_TOKENS:
            self._flush()

    def finish(self) -> Runs:
        self._flush()
        return Runs(self._corpora, self._runs, self._tally)

    def _keys(self, in_order: Array) -> Array:
        return self._random.random_raw(len(in_order)) if self._random else in_order

    def _flush(self) -> None:
        waiting, self._waiting, self._waiting_tokens = self._waiting, [], 0
        if not waiting:
            return
        copies = np.concatenate([one.copies for one in waiting])
        documents = np.repeat(np.arange(len(copies)), copies)
        rows = np.empty(len(documents), _ROW)
        # Unshuffled, all first copies come before all second ones.
        rows["key"] = self._keys(
            np.arange(len(rows)) - np.repeat(np.cumsum(copies) - copies, copies)
        )
        rows["length"] = np.concatenate([one.ids.lengths for one in waiting])[documents]
        rows["corpus"] = np.concatenate([np.full(len(w.copies), w.corpus) for w in waiting])[
            documents
        ]
        kinds = np.concatenate([one.in_validation for one in waiting])[documents] * len(
            self._corpora
        )
        kinds += 0 if self._random else rows["corpus"]
        order = np.lexsort((rows["key"], kinds))
        rows, documents, kinds = rows[order], documents[order], kinds[order]
        rows["start"] = self._tokens + np.cumsum(rows["length"]) - rows["length"]
        self._write_in_order([one.ids for one in waiting if isinstance(one.ids, Ragged)], documents)
        self._tokens += int(rows["length"].sum())
        for start, end in _stretches(kinds):
            self._add_run(_SPLITS[kinds[start] // len(self._corpora)], rows[start:end])

    def _write_in_order(self, batches: list[Ragged], documents: Array) -> None:
        if not np.array_equal(documents, np.arange(sum(batch.rows for batch in batches))):
            ids = Ragged.concatenate(batches)
            parts = np.array_split(documents, 1 + int(ids.lengths[documents].sum()) // BLOCK_TOKENS)
            for part in parts:
                write_ids(rows_of(ids, part), self._ids)
            return
        for batch in batches:
            write_ids(batch, self._ids)

    def _add_run(self, split: Split, rows: Array) -> None:
        corpus = None if self._random else self._corpora[rows["corpus"][0]]
        self._runs.append(Run(split, corpus, self._rows, len(rows), int(rows["length"].sum())))
        self._table.write(rows.tobytes())
        self._rows += len(rows)


def _stretches(kinds: Array) -> Iterator[tuple[int, int]]:
    """The ranges in which the value stays the same."""
    cuts = (np.flatnonzero(np.diff(kinds)) + 1).tolist()
    return zip([0, *cuts], [*cuts, len(kinds)], strict=True)


class StoredRun(NamedTuple):
    folder: Path
    run: Run
    corpora: Array  # The whole encoding's number for each of its source's corpora.
    dtype: np.dtype[np.generic]

    def rows(self, start: int = 0, end: int | None = None) -> Array:
        count, offset = (self.run.rows if end is None else end) - start, self.run.first_row + start
        rows = np.fromfile(self.folder / "documents", _ROW, count, offset=offset * _ROW.itemsize)
        rows["corpus"] = self.corpora[rows["corpus"]]
        return rows

    def is_long(self) -> bool:
        return self.run.rows == 1 and self.run.tokens > BLOCK_TOKENS

    def stored(self, rows: Array) -> IdBatch:
        offsets = np.append(rows["start"], rows["start"][-1] + rows["length"][-1])
        return IdBatch(StoredIds(self.folder / "ids", offsets, self.dtype), rows["corpus"].copy())

    def read(self, rows: Array) -> IdBatch:
        start, count = int(rows["start"][0]) * self.dtype.itemsize, int(rows["length"].sum())
        values = np.fromfile(self.folder / "ids", self.dtype, count, offset=start)
        return IdBatch(Ragged.from_lengths(values, rows["length"]), rows["corpus"])


def in_order(runs: Sequence[StoredRun]) -> Iterator[IdBatch]:
    for run in runs:
        rows = run.rows()
        for start, end in _stretches((rows["start"] - rows["start"][0]) // BLOCK_TOKENS):
            yield run.stored(rows[start:end])


def merged(runs: Sequence[StoredRun]) -> Iterator[IdBatch]:
    """In the order of their keys."""
    tokens = sum(one.run.tokens for one in runs if not one.is_long())
    # With very many runs, ranges are larger, or each would read only a few bytes of each run.
    ranges = 1 + tokens // (RANGE_TOKENS * min(1 + len(runs) // 1000, 4))
    edges = np.array([2**64 * n // ranges for n in range(1, ranges)], np.uint64)
    bounds = np.zeros((len(runs), ranges + 1), np.int32)
    for theirs, one in zip(bounds, runs, strict=True):
        theirs[1:] = np.append(np.searchsorted(one.rows()["key"], edges), one.run.rows)

    def merge(number: int) -> list[IdBatch]:
        filled = np.flatnonzero(bounds[:, number] < bounds[:, number + 1]).tolist()
        found = [(runs[n], runs[n].rows(*bounds[n, number : number + 2].tolist())) for n in filled]
        short = [(rows["key"], one.read(rows)) for one, rows in found if not one.is_long()]
        long = [(int(rows["key"][0]), one.stored(rows)) for one, rows in found if one.is_long()]
        return list(_interleaved(short, sorted(long, key=lambda pair: pair[0])))

    return (batch for part in stream_in_threads(merge, range(ranges), most=2) for batch in part)


def _interleaved(
    short: list[tuple[Array, IdBatch]], long: list[tuple[int, IdBatch]]
) -> Iterator[IdBatch]:
    """Each batch comes with its keys."""
    keys = np.concatenate([np.empty(0, np.uint64), *(keys for keys, _ in short)])
    corpora = np.concatenate([np.empty(0, np.int16), *(batch.corpora for _, batch in short)])
    ids = Ragged.concatenate([batch.ids for _, batch in short if isinstance(batch.ids, Ragged)])
    order = np.argsort(keys, kind="stable")
    cuts = np.searchsorted(keys[order], np.array([key for key, _ in long], np.uint64))
    for number, part in enumerate(np.split(order, cuts)):
        if len(part):
            yield IdBatch(rows_of(ids, part), corpora[part])
        if number < len(long):
            yield long[number][1]
