"""The model of a tokenizer.json, run natively on many words with the library's result."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toksmith.arrays import BYTES, TEXT, as_arrow, as_lists, as_ragged, from_lists
from toksmith.kernels.apply_merges import apply_merges, rank_table
from toksmith.kernels.ragged import Array, Ragged
from toksmith.kernels.segment import best_path, longest_match
from toksmith.kernels.spell import NO_BYTES, Unknown, spell
from toksmith.kernels.trie import build_trie
from toksmith.words.byte_alphabet import BYTE_PIECES, to_bytes
from toksmith.words.components import (
    Component,
    affixes,
    ids_among,
    merges_of,
    model_ids,
    model_type,
)

WordEncoder = Callable[[Ragged], Ragged]  # Words as the text's own bytes -> int32 ids.


def word_encoder(
    model: Component, specials: Collection[str], *, byte_level: bool, whole_words: bool = True
) -> WordEncoder | None:
    """None for the few settings that only the library has. Text never spells a special token.

    Without `whole_words`, a word that is a token gives the tokens that would stand in for it.
    """
    kind, (prefix, suffix) = model_type(model), affixes(model)
    byte_ids = NO_BYTES
    if model.get("byte_fallback"):
        found = ids_among(model, set(BYTE_PIECES))
        if byte_level or prefix or suffix or len(found) < 256:
            return None
        byte_ids = np.array([found[piece] for piece in BYTE_PIECES], np.int32)
    if kind == "Unigram":
        unknown = Unknown(byte_ids, -1 if model["unk_id"] is None else model["unk_id"], fuse=True)
        return _unigram(model["vocab"], specials, unknown, byte_level, whole_words)

    ids = model_ids(model)
    unknown = Unknown(
        byte_ids, ids.get(model.get("unk_token", ""), -1), bool(model.get("fuse_unk"))
    )
    ordinary = ids.copy()
    for token in specials:
        ordinary.pop(token, None)

    def pieces(tokens: dict[str, int]) -> tuple[Ragged, Array]:
        words = as_words(tokens, byte_level=byte_level)
        is_spelt = words.lengths > 0
        numbers = np.fromiter(tokens.values(), np.int32, len(tokens))
        return Ragged.from_lengths(words.flat, words.lengths[is_spelt]), numbers[is_spelt]

    if kind == "WordPiece":
        if byte_level:
            return None
        tails = {t.removeprefix(prefix): n for t, n in ordinary.items() if t.startswith(prefix)}
        (starts, start_ids), (ends, end_ids) = pieces(ordinary), pieces(tails)
        roots = np.repeat([0, 1], [starts.rows, ends.rows])
        trie = build_trie(Ragged.concatenate([starts, ends]), np.append(start_ids, end_ids), roots)
        return lambda words: longest_match(
            words, trie, unknown.token, model["max_input_chars_per_word"], whole_words=whole_words
        )
    if kind == "WordLevel":
        return _whole_first(
            *pieces(ordinary),
            lambda words: Ragged(
                np.full(words.rows, unknown.token, np.int32), np.arange(words.rows + 1)
            ),
        )
    forms = unit_forms(ordinary, prefix, suffix, byte_level=byte_level)
    merges = [(ids[a], ids[b], ordinary.get(a + b[len(prefix) :], -1)) for a, b in merges_of(model)]
    table = np.array(merges, np.int64).reshape(-1, 3)
    ranks = rank_table(table[table[:, 2] >= 0])

    def merge(words: Ragged) -> Ragged:
        units = spell(words, forms, unknown, byte_level=byte_level)
        return apply_merges(units, ranks, 1 if whole_words else 2) if merges else units

    return (
        _whole_first(*pieces(ordinary), merge)
        if model.get("ignore_merges") and whole_words
        else merge
    )


def as_words(tokens: Iterable[str], *, byte_level: bool) -> Ragged:
    """Tokens as an encoder takes them."""
    if byte_level:
        return Ragged.from_bytes([to_bytes(token) or b"" for token in tokens])
    return as_ragged(pa.array(list(tokens), TEXT))


def unit_forms(ids: dict[str, int], prefix: str, suffix: str, *, byte_level: bool) -> Array:
    """The table that `spell` takes."""
    found, of_length = [], cache(lambda length: [token for token in ids if len(token) == length])
    for form, (before, after) in enumerate(
        [("", ""), (prefix, ""), ("", suffix), (prefix, suffix)]
    ):
        for token in of_length(len(before) + 1 + len(after)):
            unit = token[len(before)]
            if token == before + unit + after and (
                raw := to_bytes(unit) if byte_level else [ord(unit)]
            ):
                found.append((form, raw[0], ids[token]))
    rows, units, numbers = np.array(found, np.int64).reshape(-1, 3).T
    forms = np.full((4, units.max(initial=0) + 1), -1, np.int32)
    forms[rows, units] = numbers
    return forms


def _unigram(
    vocab: Sequence[tuple[str, float]],
    specials: Collection[str],
    unknown: Unknown,
    byte_level: bool,
    whole_words: bool,
) -> WordEncoder:
    hidden = set(specials)  # They become empty, and no text matches an empty piece.
    pieces = as_words(["" if p in hidden else p for p, _ in vocab], byte_level=byte_level)
    trie = build_trie(pieces, np.arange(pieces.rows))
    scores = np.array([score for _, score in vocab], float)
    return lambda words: best_path(
        words, trie, scores, unknown, byte_level=byte_level, whole_words=whole_words
    )


def _whole_first(known: Ragged, known_ids: Array, otherwise: WordEncoder) -> WordEncoder:
    singles = as_lists(Ragged(known_ids, np.arange(known.rows + 1)))

    def encode(words: Ragged) -> Ragged:
        rows = pc.index_in(as_arrow(words, BYTES), as_arrow(known)).fill_null(-1).to_numpy()
        choice = np.where(rows >= 0, rows, known.rows + np.arange(words.rows))
        return from_lists(pa.concat_arrays([singles, as_lists(otherwise(words))]).take(choice))

    return encode
