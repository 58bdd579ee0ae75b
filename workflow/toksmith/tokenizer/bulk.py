"""Encode much text at once: split natively, encode each distinct word once, and gather.

A tokenizer, or a document, that this cannot do exactly goes through the library instead.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from toksmith.arrays import TEXT, Texts, as_arrow, as_lists, as_ragged, blocks, from_lists
from toksmith.kernels.gather import WordIds
from toksmith.kernels.ragged import Array, Ragged, id_type
from toksmith.kernels.split import Automaton
from toksmith.process import stream_in_threads
from toksmith.tokenizer.added_tokens import AddedTokens
from toksmith.tokenizer.engines.engine import Engine
from toksmith.tokenizer.engines.json import JsonEngine
from toksmith.tokenizer.word_encoder import WordEncoder, word_encoder
from toksmith.words.byte_alphabet import BYTE_PIECES, to_bytes
from toksmith.words.components import (
    affixes,
    flatten,
    has_exact_sums,
    is_byte_level,
    model_ids,
    model_type,
)
from toksmith.words.normalizer import Step, library_parts
from toksmith.words.seams import seam_automaton
from toksmith.words.splitter import Splitter, WordStream, native_splitter

_MOST_CACHED_BYTES = 32 << 20  # Of distinct words, for each thread.


class _Native(NamedTuple):
    splitter: Splitter
    encode_words: WordEncoder
    normalize: list[Step]
    raw_tokens: AddedTokens  # They are found before normalising, and the others after.
    normalized_tokens: AddedTokens


class BulkEncoder:
    """Thread-safe."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.native = _native(engine) if isinstance(engine, JsonEngine) else None
        self.dtype = id_type(len(engine.tokens))
        self._idle: list[_WordCache] = []  # A thread takes one for each call.

    def encode(self, texts: Texts) -> Ragged:
        if not self.native:
            return self._by_library(texts)
        outer = self.native.raw_tokens.cut(texts)
        stretches = outer.stretches
        for step in self.native.normalize:
            stretches = step(stretches)
        inner = self.native.normalized_tokens.cut(stretches)
        ids = outer.joined(inner.joined(self._natively(inner.stretches, self.native)))
        if len(
            hard := np.unique(outer.texts_of(np.append(outer.hard, inner.texts_of(inner.hard))))
        ):
            both = pa.concat_arrays([as_lists(ids), as_lists(self._by_library(texts.take(hard)))])
            choice = np.arange(len(texts))
            choice[hard] = len(texts) + np.arange(len(hard))
            return from_lists(both.take(choice))
        return ids

    def rewrite_text(self, text: str) -> list[str]:
        """Return the text between added tokens, as the native pre-tokenizer receives it."""
        assert self.native
        segments = self.native.raw_tokens.cut(pa.array([text], TEXT)).stretches
        for step in self.native.normalize:
            segments = step(segments)
        segments = self.native.normalized_tokens.cut(segments).stretches
        for step in self.native.splitter.steps:
            segments = step(segments)
        return list(segments.to_pylist())

    def encode_list(self, texts: list[str]) -> Iterator[Ragged]:
        parts = list(blocks(pa.array(texts, TEXT), 1 << 20))
        return stream_in_threads(self.encode, parts) if len(parts) > 1 else map(self.encode, parts)

    def encode_to_lists(self, texts: list[str]) -> list[list[int]]:
        # Allocating lists triggers garbage collections, which are cheap while the lists are empty.
        rows: list[list[int]] = [[] for _ in texts]
        unfilled_rows = iter(rows)
        for part in self.encode_list(texts):
            for ids, row in zip(part.iterate_lists(), unfilled_rows, strict=False):
                row += ids
        return rows

    def _by_library(self, texts: Texts) -> Ragged:
        parts = (self._engine.encode(part.to_pylist(), False) for part in blocks(texts, 2 << 20))
        return self._joined(list(map(Ragged.from_ids, parts)))

    def _natively(self, texts: Texts, native: _Native) -> Ragged:
        try:
            cache = self._idle.pop()
        except IndexError:
            cache = _WordCache(native, self.dtype)
        parts = list(cache.encode(texts))
        if len(cache.stream.table.words().flat) < _MOST_CACHED_BYTES:
            self._idle.append(cache)
        return self._joined(parts)

    def _joined(self, parts: list[Ragged]) -> Ragged:
        values, offsets = parts[0] if len(parts) == 1 else Ragged.concatenate(parts)
        return Ragged(values.astype(self.dtype, copy=False), offsets)


class _WordCache:
    def __init__(self, native: _Native, dtype: DTypeLike) -> None:
        self.stream, self._native, self._ids = WordStream(native.splitter), native, WordIds(dtype)

    def encode(self, texts: Texts) -> Iterator[Ragged]:
        for numbers in self.stream.numbers(texts):
            self._encode_new_words()
            # A token has a byte or more, of the text or of a word's prefix.
            prefixes = len(numbers) * len(self._native.splitter.word_prefix.encode())
            block = self.stream.block
            yield self._ids.gather(numbers, block.rows, most=len(block.flat) + prefixes)

    def _encode_new_words(self) -> None:
        words = self.stream.table.words()
        new = words.slice(self._ids.words, words.rows)
        if not new.rows:
            return
        kept = self._native.splitter.kept(new)
        used = new if kept.all() else as_ragged(as_arrow(new).filter(kept))
        encoded = self._native.encode_words(self._native.splitter.prefixed(used))
        lengths: Array = np.zeros(new.rows, np.int64)
        lengths[kept] = encoded.lengths
        self._ids.extend(encoded.flat, lengths)


def _native(engine: JsonEngine) -> _Native | None:
    spec = engine.spec
    if "pre_tokenizer" in engine.custom_steps:
        return None
    byte_level = is_byte_level(spec)
    splitter = native_splitter(spec["normalizer"], spec["pre_tokenizer"], lambda: _seams(engine))
    encode = splitter and word_encoder(engine.model, engine.specials, byte_level=byte_level)
    if not splitter or not encode:
        return None
    normalizer = library_parts(spec["normalizer"]).normalizer
    # That scheme puts a space only before a text's very start, which a stretch cannot know.
    all_hard = any(step.get("prepend_scheme") == "first" for step in flatten(spec["pre_tokenizer"]))
    raw, normalized = (
        AddedTokens(
            [t for t in spec["added_tokens"] if t["normalized"] == phase], spell, all_hard=all_hard
        )
        for phase, spell in ((False, str), (True, normalizer.normalize_str if normalizer else str))
    )
    normalize, others = (
        splitter.steps[: splitter.normalizing],
        splitter.steps[splitter.normalizing :],
    )
    if (
        normalizer
        and is_byte_level(spec)
        and not spec["pre_tokenizer"]
        and any(t["normalized"] and not t["special"] for t in spec["added_tokens"])
    ):
        return None  # Its normaliser would spell those tokens in another alphabet than our text's.
    return _Native(replace(splitter, steps=others), encode, normalize, raw, normalized)


def _seams(engine: JsonEngine) -> Automaton | None:
    """None for a model whose result in one part of a word can depend on another."""
    model, byte_level = engine.spec["model"], is_byte_level(engine.spec)
    kind = model_type(model)
    exact_sums = kind == "Unigram" and has_exact_sums(model)
    by_word = model.get("ignore_merges") or any(affixes(model))
    if not (exact_sums or (kind == "BPE" and not by_word)):
        return None
    tokens = [token for token in model_ids(model) if token not in engine.specials]
    if (
        kind == "Unigram"
        and model["unk_id"] is not None
        and model["vocab"][model["unk_id"]][0] in tokens
    ):
        return None  # Text can spell its unknown token, which then fuses with what is beside it.
    fallback = bool(model.get("byte_fallback"))
    if fallback and kind == "BPE":  # A Unigram model matches the text <0x41> as any other piece.
        tokens = list(set(tokens) - set(BYTE_PIECES))
        if any("<0x" in token for token in tokens):  # It merges the bytes of its fallback.
            return None
    if byte_level:
        units = Ragged.from_bytes([to_bytes(token) or b"" for token in tokens])
    else:
        points = np.frombuffer("".join(tokens).encode("utf-32-le"), "<u4")
        units = Ragged.from_lengths(points, list(map(len, tokens)))
    unknown = model.get("unk_token", model.get("unk_id")) is not None
    return seam_automaton(units, byte_level=byte_level, byte_fallback=fallback, has_unknown=unknown)
