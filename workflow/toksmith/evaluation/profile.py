"""What evaluation needs to know of a text whatever the tokenizer, worked out once."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from toksmith.arrays import TEXT, Texts, as_arrow, flags
from toksmith.evaluation.measurement import TextProfile
from toksmith.words.counts import WordCounts, split_further
from toksmith.words.splitter import WordStream, native_splitter, pattern_splitter

_SPACELESS = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
_MOSTLY = 0.2  # Of the letters' bytes. Such text often holds code and names in Latin letters.


def write_profile(documents: Iterable[Texts], folder: Path, prefix: str = "") -> TextProfile:
    """sizes.npy has each document's characters and words; letters.arrow its runs of letters."""
    splitter = native_splitter(None, {"type": "WhitespaceSplit"})
    assert splitter
    stream, is_word = WordStream(splitter), np.zeros(0, bool)
    characters, words, size = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)], 0
    for texts in documents:
        characters.append(pc.utf8_length(texts).to_numpy())
        size += pc.sum(pc.binary_length(texts)).as_py() or 0
        for numbers in stream.numbers(texts):
            stream.table.count(numbers)
            seen = stream.table.words()
            is_word = np.append(is_word, splitter.kept(seen.slice(len(is_word), seen.rows)))
            words.append(
                np.add.reduceat(is_word[numbers], np.flatnonzero(numbers == 0)[:-1], dtype=np.int64)
            )
    sizes = np.stack([np.concatenate(characters), np.concatenate(words)], axis=1)
    np.save(folder / f"{prefix}sizes.npy", sizes)
    chunks = WordCounts(stream.table.words(), stream.table.counts()).where(is_word)
    runs = split_further(chunks, pattern_splitter(r"[\p{L}\p{M}]+"))
    runs = runs.where(flags(pc.match_substring_regex(as_arrow(runs.words, TEXT), r"^\pL")))
    spaceless = flags(pc.match_substring_regex(as_arrow(runs.words, TEXT), _SPACELESS))
    weights = runs.counts * runs.words.lengths
    spaced = bool(weights[spaceless].sum() <= _MOSTLY * weights.sum())
    if spaced:
        runs.write(folder / f"{prefix}letters.arrow")
    return TextProfile(len(sizes), size, spaced)
