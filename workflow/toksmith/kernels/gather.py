"""Turn numbered words into token ids, and check token ids against their text."""

import numpy as np
from numpy.typing import DTypeLike

from toksmith.kernels.loader.jit import kernel
from toksmith.kernels.loader.machine import FIRST_BYTES, copy, load8, prefetch, u64
from toksmith.kernels.ragged import SLACK, Array, Ragged, grown

_IN_CELL, _ELSEWHERE = 15, 0xFF


class WordIds:
    """The ids of numbered words. Word 0 stands between documents and has none.

    ids  [] [7] [5 6],   numbers  0 2 1 0 1 0   ->   [5 6 7] [7]

    A word also has a cell of 16 bytes: its ids, and in the last byte their size. So nearly every
    word takes one look-up.
    """

    def __init__(self, dtype: DTypeLike) -> None:
        self.words = 0
        self._ids, self._offsets = np.empty(0, dtype), np.zeros(1, np.int64)
        self._cells = np.empty((0, 16), np.uint8)

    def extend(self, ids: Array, lengths: Array) -> None:
        """For the words with the next numbers."""
        first, filled = self.words, int(self._offsets[self.words])
        self.words += len(lengths)
        self._ids = grown(self._ids, filled + len(ids) + SLACK, keep=filled)
        self._ids[filled : filled + len(ids)] = ids
        self._offsets = grown(self._offsets, self.words + 1, keep=first + 1)
        self._offsets[first + 1 : self.words + 1] = filled + np.cumsum(lengths)
        self._cells = grown(self._cells, self.words, keep=first)
        _fill_cells(self._ids, self._offsets, self._cells, first, self.words)

    def gather(self, numbers: Array, documents: int, most: int) -> Ragged:
        """`most` bounds the number of ids."""
        ids, offsets = np.empty(most + SLACK, self._ids.dtype), np.empty(documents + 1, np.int64)
        _gather(numbers, self._cells.ravel(), self._ids, self._offsets, ids, offsets)
        return Ragged(ids, offsets)


def spells(ids: Ragged, spellings: Ragged, documents: Ragged, skip: int) -> Array:
    """For each document: are its tokens' spellings, less `skip` first bytes, exactly its text?"""
    padded = np.concatenate([spellings.values, np.zeros(SLACK, np.uint8)])
    exact = np.empty(ids.rows, bool)
    _spells(*ids, padded, spellings.offsets, *documents, skip, exact)
    return exact


@kernel
def _fill_cells(tokens: Array, starts: Array, cells: Array, first: int, words: int) -> None:
    for word in range(first, words):
        size = tokens.itemsize * (starts[word + 1] - starts[word])
        copy(cells, 16 * word, tokens, tokens.itemsize * starts[word], 16)
        cells[word, 15] = size if word and size <= _IN_CELL else _ELSEWHERE


@kernel
def _gather(
    numbers: Array, cells: Array, tokens: Array, starts: Array, ids: Array, offsets: Array
) -> None:
    filled = documents = 0  # `filled` counts bytes.
    width, last = ids.itemsize, len(numbers) - 1
    for index in range(len(numbers)):
        prefetch(cells, 16 * numbers[u64(min(index + 48, last))])
        word = numbers[u64(index)]
        size = int(np.int64(cells[u64(16 * word + 15)]))
        if size != _ELSEWHERE:
            copy(ids, filled, cells, 16 * word, 16)
        elif word:
            size = width * (starts[word + 1] - starts[word])
            copy(ids, filled, tokens, width * starts[word], size)
        else:
            offsets[documents], size = filled // width, 0
            documents += 1
        filled += size


@kernel
def _spells(
    ids: Array,
    offsets: Array,
    spellings: Array,
    starts: Array,
    text: Array,
    cuts: Array,
    skip: int,
    exact: Array,
) -> None:
    for row in range(len(exact)):
        at, end, differs, left_out = cuts[row], cuts[row + 1], u64(0), skip
        for index in range(offsets[row], offsets[row + 1]):
            token = u64(ids[u64(index)])
            start = starts[token] + left_out
            length, left_out = starts[token + u64(1)] - start, 0
            if length < 0 or at + length > end:
                differs = u64(1)
                break
            if length <= 8 and at + 8 <= len(text):
                differs |= (load8(text, at) ^ load8(spellings, start)) & FIRST_BYTES[u64(length)]
            else:
                for ahead in range(length):
                    differs |= u64(text[u64(at + ahead)] ^ spellings[u64(start + ahead)])
            at += length
        exact[row] = not differs and at == end
