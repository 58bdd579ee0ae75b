"""Add up the count tables of many shards in fixed memory, and sample the words past a budget.

Each table is stored in the order of its words' hashes, so one range of hashes can be added up at a
time, and by separate jobs.

Dropping rare words would drop nearly every unspaced clause of Chinese. Instead, a word of count c
is kept with the probability c/T, by its hash, and gets the count max(c, T). That leaves every
pair's expected count as it was. T is the least that fits the budget.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa

from toksmith import progress
from toksmith.arrays import Batch, as_arrow, as_ragged, batch_writer, read_batches
from toksmith.kernels.fingerprint import fingerprints
from toksmith.kernels.holders import add_holders
from toksmith.kernels.ragged import Array, Ragged
from toksmith.kernels.spell import unit_counts
from toksmith.kernels.word_table import WordTable
from toksmith.process import stream_in_threads
from toksmith.words.budget import THRESHOLDS, Combined, WordRules, threshold_for
from toksmith.words.counts import HeldWords, WordCounts

PART_BYTES, _MOST_PARTS = 16 << 20, 256
_BUCKETS = 1 << 16
_FIRST_SLOTS = 2**20 - 1  # At most; many rows may be the same words.
_SEED = 0x5EED


def write_tables(tables: Iterable[HeldWords], paths: Sequence[Path]) -> int:
    """Each path gets an equal range of hashes. Returns the words' size."""
    size, edges = 0, np.arange(len(paths) + 1) * _BUCKETS // len(paths)
    with ExitStack() as stack:
        writers = [stack.enter_context(batch_writer(path)) for path in paths]
        for (words, counts), holders in tables:
            buckets = fingerprints(words, _SEED)[0].astype(np.uint16)
            order = np.argsort(buckets, kind="stable")
            size, buckets = size + len(words.flat) + words.rows, buckets[order]
            columns = {"word": as_arrow(words).take(order), "count": pa.array(counts[order])}
            columns["holders"] = pa.array(holders[order])
            columns["bucket"], bounds = pa.array(buckets), np.searchsorted(buckets, edges)
            for write, start, end in zip(writers, bounds, bounds[1:], strict=False):
                write({name: column[start:end] for name, column in columns.items()})
    return size


def combine_files(
    paths: Sequence[Path], share: tuple[int, int], rules: WordRules, folder: Path
) -> Combined:
    """Of the nth of so many ranges. Writes words.arrow, and units.npy if it counts characters."""
    stored = sum(path.stat().st_size for path in paths)
    parts, (number, ranges) = min(1 + stored // PART_BYTES, _MOST_PARTS), share
    low, high = number * _BUCKETS // ranges, (number + 1) * _BUCKETS // ranges
    edges = low + np.arange(parts + 1) * (high - low) // parts

    def stored_batches() -> Iterator[Batch]:
        """They are mapped anew for each part, so that only its pages take memory."""
        return (batch for path in paths for batch in read_batches(path))

    bounds = [np.searchsorted(batch["bucket"].to_numpy(), edges) for batch in stored_batches()]

    def add_up(part: int) -> tuple[HeldWords, Array | None, Array | None]:
        rows = sum(int(theirs[part + 1] - theirs[part]) for theirs in bounds)
        total, holders = WordTable(min(2 * rows, _FIRST_SLOTS)), np.zeros(0, np.int64)
        for batch, theirs in zip(stored_batches(), bounds, strict=True):
            more = _words_in(batch[theirs[part] : theirs[part + 1]])
            numbers = total.add(*more.table)
            if total.size > len(holders):
                holders = np.pad(holders, (0, total.size))
            add_holders(holders, numbers, more.holders)
        held = HeldWords(WordCounts(total.words(), total.counts()), holders[: total.size])
        if rules.min_count > 1:
            held = held.where(held.table.counts >= rules.min_count)
        units = unit_counts(*held.table, byte_level=False) if rules.counts_characters else None
        return held, _levels(held.table) if rules.budget else None, units

    found, sizes, all_units = (
        Combined(),
        np.zeros(len(THRESHOLDS), np.int64),
        np.zeros(0x110000, np.int64),
    )
    progress.start(stored)
    with batch_writer(folder / "words.arrow") as write, progress.part(stored):
        for held, levels, units in stream_in_threads(add_up, range(parts), most=4):
            costs = held.table.words.lengths + 1
            found.words, found.size = found.words + len(costs), found.size + int(costs.sum())
            if units is not None:
                all_units += units
            if levels is not None:
                sizes += np.bincount(levels, costs, len(sizes)).astype(np.int64)
                found.sizes = np.cumsum(sizes[::-1])[::-1].tolist()
                # What these words alone have no room for will not be kept in the end either.
                least = THRESHOLDS.index(threshold_for([found], rules.budget))
                held = held.where(levels >= least) if least else held
            (words, counts), holders = held
            words = Ragged(words.flat, words.offsets)  # Or Arrow would pad with what lies after.
            write(
                {"word": as_arrow(words), "count": pa.array(counts), "holders": pa.array(holders)}
            )
            found.parts += bool(len(counts))
            progress.advance(stored // parts)
    if rules.counts_characters:
        np.save(
            folder / "units.npy", np.stack([seen := np.flatnonzero(all_units), all_units[seen]])
        )
    return found


def read_part(path: Path, number: int, threshold: int) -> HeldWords:
    """Of words.arrow."""
    held = _words_in(next(read_batches(path, [number])))
    if threshold == 1:
        return held
    (words, counts), holders = held.where(_priorities(held.table) >= threshold)
    return HeldWords(WordCounts(words, np.maximum(counts, threshold)), holders)


def read_units(paths: Iterable[Path]) -> Array:
    """How often each character occurs, in the words that were not kept too."""
    totals = np.zeros(0x110000, np.int64)
    for points, counts in map(np.load, paths):
        totals[points] += counts
    return totals


def _words_in(batch: Batch) -> HeldWords:
    table = WordCounts(as_ragged(batch["word"]), batch["count"].to_numpy())
    return HeldWords(table, batch["holders"].to_numpy())


def _priorities(table: WordCounts) -> Array:
    """The highest T that keeps each word."""
    chances = (fingerprints(table.words, _SEED)[1] >> np.uint64(32)) + np.uint64(1)
    return np.asarray(table.counts * 2.0**32 / chances)


def _levels(table: WordCounts) -> Array:
    return np.asarray(np.searchsorted(np.array(THRESHOLDS, float), _priorities(table), "right") - 1)


def in_blocks(table: WordCounts, size: int) -> Iterator[WordCounts]:
    start = 0
    for words in table.words.blocks(size):
        yield WordCounts(words, table.counts[start : (start := start + words.rows)])
