"""Tables of distinct words with 64-bit counts: their types, and simple work on them."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from toksmith.arrays import TEXT, Texts, as_arrow, as_ragged, batch_writer, read_batches
from toksmith.kernels.fingerprint import fingerprints
from toksmith.kernels.ragged import Array, Ragged
from toksmith.kernels.word_table import WordTable
from toksmith.words.splitter import Splitter, WordStream


class WordCounts(NamedTuple):
    """Words are the text's own bytes, also for byte-level tokenizers."""

    words: Ragged
    counts: Array

    @classmethod
    def from_dict(cls, counts: dict[bytes, int]) -> Self:
        return cls(Ragged.from_bytes(list(counts)), np.array(list(counts.values()), np.int64))

    @classmethod
    def read(cls, path: Path) -> Self:
        (batch,) = read_batches(path)
        return cls(as_ragged(batch["word"]), batch["count"].to_numpy())

    def write(self, path: Path) -> None:
        with batch_writer(path) as write:
            write({"word": as_arrow(self.words), "count": pa.array(self.counts)})

    def where(self, keep: Array) -> Self:
        return type(self)(as_ragged(as_arrow(self.words).filter(keep)), self.counts[keep])


def concatenate(parts: Sequence["HeldWords"]) -> "HeldWords":
    """Of tables that share no word. The words start at offset 0."""
    parts = parts or [HeldWords(WordCounts.from_dict({}), np.zeros(0, np.int64))]
    words = Ragged.concatenate([part.table.words for part in parts])
    counts = np.concatenate([part.table.counts for part in parts])
    return HeldWords(WordCounts(words, counts), np.concatenate([part.holders for part in parts]))


def combine(tables: Iterable[WordCounts]) -> WordCounts:
    total = WordTable()
    for table in tables:
        total.add(table.words, table.counts)
    return WordCounts(total.words(), total.counts())


class HeldWords(NamedTuple):
    """Counts, with the documents that hold each word (see kernels/holders.py)."""

    table: WordCounts
    holders: Array

    def where(self, keep: Array) -> Self:
        return type(self)(self.table.where(keep), self.holders[keep])


class Documents(NamedTuple):
    texts: Texts
    hashes: Array  # Equal in the pieces of one document.

    def share(self, share: float) -> Self:
        """Chosen by a hash of their own that no dataset's sample uses."""
        if share >= 1:
            return self
        keep = fingerprints(as_ragged(self.texts), seed=-1)[0] < np.uint64(share * 2**64)
        return type(self)(self.texts.filter(keep), self.hashes[keep])


def split_further(table: WordCounts, splitter: Splitter) -> WordCounts:
    """The counts that splitting each word again would give."""
    stream = WordStream(splitter)
    done = 0
    for numbers in stream.numbers(as_arrow(table.words, TEXT)):
        owners = done + np.cumsum(numbers[:-1] == 0) - 1
        stream.table.count(numbers[:-1], table.counts[owners])
        done = int(owners[-1]) + 1
    words = stream.table.words()
    return WordCounts(words, stream.table.counts()).where(splitter.kept(words))
