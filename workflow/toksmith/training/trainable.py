"""The words and the alphabet that training sees: the same for every backend that takes counts."""

import re
from collections import Counter

import numpy as np
import pyarrow.compute as pc

from toksmith.arrays import Texts, as_arrow, bytes_expression, flags
from toksmith.kernels.ragged import Array, Ragged
from toksmith.recipe.settings import Recipe
from toksmith.training.models import model_of
from toksmith.training.task import Task
from toksmith.training.vocabulary import Vocabulary
from toksmith.words.byte_alphabet import CHARACTERS, to_token
from toksmith.words.counts import WordCounts, combine

LONGEST_WORD = 1024  # In units. The library's time grows with the square of a word's length.


def reserved_strings(recipe: Recipe) -> list[str]:
    """What no learned token may spell, or it would take another token's id or meaning."""
    affixes = [affix for affix in (recipe.continuing_prefix, recipe.word_suffix) if affix]
    return [token for token in (*recipe.specials, *recipe.added_tokens, *affixes) if len(token) > 1]


def required_characters(recipe: Recipe) -> set[str]:
    """Those that the alphabet must hold, whatever the text."""
    space = {"▁"} if recipe.pattern == "metaspace" else set()
    return (space | model_of(recipe).required_characters(recipe)) - {" "}


def alphabet_of(task: Task, most: int | None = None) -> list[str]:
    """The single units by code point, and then their forms with a prefix or suffix."""
    recipe, totals = task.recipe, task.characters
    if recipe.byte_level:
        return sorted(CHARACTERS)
    assert totals is not None
    seen = np.flatnonzero(totals)
    frequent = seen[np.argsort(-totals[seen], kind="stable")][: most or recipe.max_alphabet]
    units = sorted({*map(chr, frequent), *required_characters(recipe)})
    prefix, suffix = recipe.continuing_prefix or "", recipe.word_suffix or ""
    return units + [prefix + unit + suffix for unit in units if prefix or suffix]


def trainable(table: WordCounts, recipe: Recipe, alphabet: list[str]) -> WordCounts:
    """Cut words that are too long, spell a reserved string, or hold a character left out."""
    encoding = "latin-1" if recipe.byte_level else "utf-8"
    reserved = [token.encode().decode(encoding) for token in reserved_strings(recipe)]
    cuts = [f"(?<={re.escape(token[0])})(?={re.escape(token[1:])})" for token in reserved]
    needles = [bytes_expression(token.encode(encoding)) for token in reserved]
    if recipe.byte_fallback:
        cuts.append("(?<=<)(?=0x..>)")
        needles.append("<0x")
    if recipe.max_alphabet:
        known = {unit for unit in alphabet if len(unit) == 1}
        cuts.append(f"[^{re.escape(''.join(known))}]+")
    to_cut: Array = (table.words.lengths > LONGEST_WORD) | bool(recipe.max_alphabet)
    if needles:
        to_cut |= flags(pc.match_substring_regex(as_arrow(table.words), "|".join(needles)))
    if not to_cut.any():
        return table
    split = re.compile("|".join(cuts) or "(?!)", re.DOTALL).split
    pieces: Counter[bytes] = Counter()
    chosen = table.where(to_cut)
    for word, count in zip(as_arrow(chosen.words).to_pylist(), chosen.counts.tolist(), strict=True):
        for part in split(word.decode(encoding)):
            for start in range(0, len(part), LONGEST_WORD):
                pieces[part[start : start + LONGEST_WORD].encode(encoding)] += count
    return combine([table.where(~to_cut), WordCounts.from_dict(pieces)])


def whole_words(table: WordCounts, recipe: Recipe) -> WordCounts:
    """For a word-level model, which has no use for the parts of a word."""
    reserved = Ragged.from_bytes([token.encode() for token in reserved_strings(recipe)])
    keep = ~flags(pc.is_in(as_arrow(table.words), as_arrow(reserved)))
    lengths = table.words.lengths
    return table.where(keep & (lengths <= LONGEST_WORD) & (lengths > recipe.byte_level))


def word_vocabularies(task: Task, words: list[str]) -> list[Vocabulary]:
    """For each size, the first `words`, after all the bytes if the model is byte-level."""
    tokens = [*sorted(CHARACTERS), *words] if task.recipe.byte_level else words
    return [Vocabulary(tokens[:size]) for size in task.sizes]


def as_tokens(words: Texts, recipe: Recipe) -> list[str]:
    """From an Arrow array of words, as the vocabulary writes them."""
    return list(map(to_token if recipe.byte_level else bytes.decode, words.to_pylist()))


def in_token_order(words: Ragged) -> Ragged:
    """Bytes recoded so that they sort as the characters that stand for them do."""
    places = np.argsort(np.argsort(list(map(ord, CHARACTERS)))).astype(np.uint8)
    return words._replace(values=places[words.values])
