"""The substrings of words that could earn a place in a vocabulary."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toksmith.arrays import WHOLE_CHARACTERS, as_arrow, as_ragged, bytes_expression, flags
from toksmith.kernels.apply_merges import apply_merges, rank_table
from toksmith.kernels.lattice import BYTES
from toksmith.kernels.learn_merges import Limits, learn_merges
from toksmith.kernels.ragged import Array, Ragged
from toksmith.kernels.substrings import heavy_substrings
from toksmith.recipe.settings import Recipe
from toksmith.training.trainable import reserved_strings
from toksmith.words.budget import LATTICE_WORD_BYTES
from toksmith.words.counts import WordCounts

_MOST_SQUARES = 1e9  # Of the words' lengths. Past this, a lattice of long words takes too long.
_SPARE_TOKENS = 2  # A word's cap is BPE's tokens for it, and so many more.
_PAST_THE_SIZE = 1.18  # The floor is what BPE's merge saves at so many times the size.
FEW_SQUARES = 2e6  # Of the words' lengths. Up to this, every substring is taken.


class Substrings(NamedTuple):
    """A substring that is left out could not save more than `floor` tokens, given the `caps`."""

    pieces: Ragged
    caps: Array  # For each word, a number of tokens that it need never pass.
    floor: int


def substrings_for(table: WordCounts, learned: int, longest: int) -> Substrings:
    """For the bytes and so many `learned` tokens. Plain BPE shows what such a token saves."""
    words, counts = table

    def spelt() -> Ragged:
        return Ragged(words.flat.astype(np.int32), words.offsets.copy())

    if (words.lengths**2.0).sum() <= FEW_SQUARES:
        return Substrings(heavy_substrings(words, counts, 0, longest), words.lengths, 0)
    traits, wanted = np.tile([1, 0, 0, 0], (256, 1)), 1 + int(_PAST_THE_SIZE * learned)
    merges = learn_merges([[(spelt(), counts)]], traits, wanted, Limits(max_length=longest))
    ranks = rank_table(np.column_stack([merges[:, :2], 256 + np.arange(len(merges))])[:learned])
    caps = np.minimum(apply_merges(spelt(), ranks).lengths + _SPARE_TOKENS, words.lengths)
    floor = int(merges[-1, 2]) if len(merges) == wanted else 0
    return Substrings(heavy_substrings(words, counts * (caps - 1), floor, longest), caps, floor)


def are_few(tables: Iterable[WordCounts]) -> bool:
    """Are the words few and short enough for each change of a vocabulary to be judged exactly?"""
    size, squares = 0, 0.0
    for words, _ in tables:
        size, squares = size + len(words.flat), squares + float((words.lengths**2.0).sum())
    return size <= LATTICE_WORD_BYTES and squares <= _MOST_SQUARES


def usable_substrings(table: WordCounts, recipe: Recipe, learned: int) -> Ragged:
    """Those that are whole characters, and that no reserved string is part of."""
    assert recipe.max_token_length
    pieces = as_arrow(substrings_for(table, learned, recipe.max_token_length).pieces)
    keep = flags(pc.match_substring_regex(pieces, WHOLE_CHARACTERS))
    if reserved := [bytes_expression(token.encode()) for token in reserved_strings(recipe)]:
        keep = keep & ~flags(pc.match_substring_regex(pieces, "|".join(reserved)))
    return as_ragged(pieces.filter(keep))


def after_the_bytes(*pieces: Ragged) -> Ragged:
    """The 256 bytes and then the distinct pieces, shorter ones first, as a lattice takes them."""
    distinct = pc.unique(as_arrow(Ragged.concatenate([BYTES, *pieces])))
    columns = pa.table({"length": pc.binary_length(distinct), "piece": distinct})
    order = pc.sort_indices(columns, [("length", "ascending"), ("piece", "ascending")])
    return as_ragged(distinct.take(order))
