"""Which tokens few documents hold, with an example of each."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from toksmith.arrays import as_arrow, as_ragged
from toksmith.evaluation.subject import Subject
from toksmith.kernels.finder import Finder, build_finder, find_pieces
from toksmith.kernels.holders import MANY, add_holders, documents_in
from toksmith.kernels.ragged import Array, Ragged
from toksmith.process import stream_in_threads
from toksmith.tokenizer.word_encoder import WordEncoder
from toksmith.words.combining import in_blocks
from toksmith.words.counts import HeldWords

_BLOCK_BYTES = 1 << 19
_AROUND = 6  # Tokens on each side, in an example.


class Spread:
    """For each id: how many documents hold it, as far as FEW, and the ids around one use of it."""

    def __init__(self, size: int) -> None:
        self._holders = np.zeros(size, np.int64)
        self.examples: dict[int, list[int]] = {}

    @property
    def documents(self) -> Array:
        return documents_in(self._holders)

    @property
    def is_narrow(self) -> Array:
        return np.asarray(self._holders != MANY)

    def add(self, ids: Ragged, holders: Array) -> None:
        """`holders` has those of each row."""
        flat, offsets = ids.flat, ids.offsets - ids.offsets[0]
        is_new = self._holders == 0
        add_holders(self._holders, flat, np.repeat(holders, ids.lengths))
        places = np.flatnonzero((is_new & self.is_narrow)[flat])
        tokens, firsts = np.unique(flat[places], return_index=True)
        rows = np.searchsorted(offsets, places[firsts], "right") - 1
        for token, place, row in zip(tokens.tolist(), places[firsts], rows, strict=True):
            start = max(offsets[row], place - _AROUND)
            self.examples[token] = flat[start : min(offsets[row + 1], place + _AROUND + 1)].tolist()


def spread_in_sample(subject: Subject) -> Spread:
    spread = Spread(subject.tokenizer.vocab_size)
    spread.add(subject.fitted, np.arange(subject.fitted.rows) % 0xFFFF + 1)
    return spread


def spread_in_words(
    subject: Subject, tables: Iterable[HeldWords], encode: WordEncoder, judged: Array
) -> Spread:
    """Once few `judged` tokens are still narrow, only the words that spell one are encoded."""
    spread = Spread(subject.tokenizer.vocab_size)
    for table in tables:
        is_wide = table.holders == MANY
        for part in (table.where(is_wide), table.where(~is_wide)):  # The first settles most tokens.
            left = judged & spread.is_narrow
            if not left.any():
                return spread
            finder = None
            if left.sum() < judged.sum() // 4:
                finder = build_finder(as_ragged(as_arrow(subject.in_words).filter(left)))
            for ids, holders in stream_in_threads(partial(_encoded, encode, finder), _blocks(part)):
                spread.add(ids, holders)
    return spread


def _blocks(part: HeldWords) -> Iterator[HeldWords]:
    start = 0
    for block in in_blocks(part.table, _BLOCK_BYTES):
        yield HeldWords(block, part.holders[start : (start := start + block.words.rows)])


def _encoded(encode: WordEncoder, finder: Finder | None, block: HeldWords) -> tuple[Ragged, Array]:
    if finder:
        words, holds_one = block.table.words, np.zeros(len(block.holders), bool)
        holds_one[np.searchsorted(words.offsets, find_pieces(words, finder)[:, 0], "right") - 1] = (
            True
        )
        block = block.where(holds_one)
    return encode(block.table.words), block.holders
