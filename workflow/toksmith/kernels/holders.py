"""How often each word occurs, up to a cap for each document; and which documents hold it.

A document is known by 16 bits of its hash. A word's holders are up to four of those in one int64,
or MANY. Two of a word's documents share those bits about once in 10,000 words, and count as one.

    documents 7: "a b a", 9: "a"    ->    holders  a: 9 7    b: 7
"""

import numpy as np

from toksmith.kernels.loader.jit import kernel, step
from toksmith.kernels.loader.machine import prefetch, u64
from toksmith.kernels.ragged import Array

MANY, FEW = -1, 5  # MANY stands for FEW documents or more.
_STRETCH = 4096


class DocumentTally:
    """Follows a stream of numbered words, in which word 0 stands before and after each row."""

    def __init__(self, cap: int | None) -> None:
        self._cap, self._run, self._document = cap, 0, -1
        self.holders, self._open = np.zeros(0, np.int64), np.zeros(0, np.uint8)
        self._counts = np.zeros(0, np.int64)
        self._repeats = np.zeros((0, 2), np.int64)  # Run << 32 | times in it; and the excess.
        self._waiting = np.empty(_STRETCH + 1, np.int32)

    def counts(self) -> Array:
        return self._counts - (self._repeats[:, 1] if self._cap else 0)

    def add(self, numbers: Array, words: int, documents: Array) -> int:
        """`documents` has each row's hash, and equal neighbours are one. Returns the rows read."""
        if (more := words - len(self.holders)) > 0:
            more = max(more, len(self.holders))
            self.holders = np.pad(self.holders, (0, more))
            self._counts = np.pad(self._counts, (0, more))
            self._open = np.pad(self._open, (0, more), constant_values=1)
            self._repeats = np.pad(self._repeats, ((0, more if self._cap else 0), (0, 0)))
        rows = _tally(numbers, documents, self._counts, self._open, self.holders, self._waiting)
        if self._cap and rows:
            runs = self._run + np.cumsum(np.diff(documents[:rows], prepend=self._document) != 0)
            _count_repeats(numbers, runs, min(self._cap, 2**32 - 1), self._repeats)
            self._run, self._document = int(runs[-1]), int(documents[rows - 1])
        return rows


def add_holders(totals: Array, numbers: Array, holders: Array) -> None:
    """Item n of `holders` joins the total of `numbers[n]`."""
    _add_holders(totals, numbers, holders)


def documents_in(holders: Array) -> Array:
    """FEW stands for that many or more."""
    fields = np.count_nonzero(holders.view(np.uint16).reshape(-1, 4), axis=1)
    return np.where(holders == MANY, FEW, fields)


@step
def _with_one(holders: int, document: int) -> int:
    """They are kept in order, so that the order of the documents leaves no trace."""
    shift, is_there = 0, False
    for field in range(0, 64, 16):
        shift += 16 * (holders >> field & 0xFFFF > document)
        is_there |= holders >> field & 0xFFFF == document
    shift &= 63  # It is 64 only if there is no room.
    inserted = (holders >> shift << 16 | document) << shift | holders & (1 << shift) - 1
    inserted |= MANY * (holders >> 48 != 0)
    return inserted ^ (inserted ^ holders) & -int(is_there)  # No branch could be foreseen.


@step
def united(holders: int, others: int) -> int:
    if holders == MANY or others == MANY:
        return MANY
    for shift in range(0, 64, 16):
        if others >> shift & 0xFFFF:
            holders = _with_one(holders, others >> shift & 0xFFFF)
    return holders


@kernel
def _tally(
    numbers: Array, documents: Array, counts: Array, is_open: Array, holders: Array, waiting: Array
) -> int:
    """Most words soon have MANY. The others are picked out first, with no branch to mispredict."""
    rows = document = 0
    for start in range(0, len(numbers) - 1, _STRETCH):
        size = 0
        for at in range(start, min(start + _STRETCH, len(numbers) - 1)):
            number = u64(numbers[u64(at)])
            waiting[u64(size)] = number
            size += is_open[number]
            counts[number] += 1
        for at in range(size):
            if at + 8 < size:
                prefetch(holders, waiting[u64(at + 8)])
            word = u64(waiting[u64(at)])
            if not word:
                document = max(documents[rows] & 0xFFFF, 1)
                rows += 1
            else:
                holders[word] = _with_one(holders[word], document)
                is_open[word] = holders[word] != MANY
    return rows


@kernel
def _count_repeats(numbers: Array, runs: Array, cap: int, repeats: Array) -> None:
    rows = run = 0
    for at in range(len(numbers) - 1):
        word = u64(numbers[u64(at)])
        if not word:
            run = runs[rows] << 32
            rows += 1
        times = max(repeats[word, 0], run) + 1
        repeats[word, 0] = times
        repeats[word, 1] += times & 0xFFFFFFFF > cap


@kernel
def _add_holders(totals: Array, numbers: Array, holders: Array) -> None:
    for at in range(len(numbers)):
        known = totals[u64(numbers[at])]
        totals[u64(numbers[at])] = united(known, holders[at]) if known else holders[at]
