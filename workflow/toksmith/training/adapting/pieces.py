"""A base's tokens by id, as extending and shrinking work on them."""

from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np

from toksmith import progress
from toksmith.arrays import as_arrow, as_ragged
from toksmith.errors import ToksmithError
from toksmith.kernels.ragged import Array, Ragged
from toksmith.tokenizer.word_encoder import WordEncoder, as_words, word_encoder
from toksmith.training.merge_list import encoded, token_uses
from toksmith.training.models.unigram import KEPT_A_ROUND
from toksmith.words.byte_alphabet import BYTE_PIECES
from toksmith.words.components import (
    Spec,
    affixes,
    all_ids,
    is_byte_level,
    model_type,
    tokens_by_id,
)
from toksmith.words.counts import WordCounts


class Pieces:
    def __init__(self, spec: Spec, reserved: Collection[str]) -> None:
        """Text never spells the `reserved` tokens: they are special, or are matched before."""
        self.spec, self.model, self.kind = spec, spec["model"], model_type(spec["model"])
        ids, self.byte_level = all_ids(spec), is_byte_level(spec)
        # Of a piece that is listed twice, only the later is ever used.
        self.tokens = [t if ids.get(t) == n else "" for n, t in enumerate(tokens_by_id(spec))]
        self.prefix, self.falls_back = affixes(self.model)[0], self.model.get("byte_fallback")
        self._reserved = set(reserved)
        not_text = {"", *reserved, *(BYTE_PIECES if self.falls_back else ())}
        self.is_text = np.array([token not in not_text for token in self.tokens])

    @cached_property
    def words(self) -> Ragged:
        return as_words(self.tokens, byte_level=self.byte_level)

    def encoder(self, present: Array | None = None, *, whole_words: bool = True) -> WordEncoder:
        """With only the tokens that are `present`, if that is given."""
        absent = [] if present is None else np.flatnonzero(~present).tolist()
        hidden = self._reserved.union(self.tokens[number] for number in absent)
        encode = word_encoder(
            self.model, hidden, byte_level=self.byte_level, whole_words=whole_words
        )
        if not encode:
            raise ToksmithError(
                "The base has `byte_fallback` without all 256 byte tokens, or is a byte-level "
                "WordPiece. Only `like` can start from it."
            )
        return encode

    def reachable(self) -> Array:
        """Whether each token's own text gives that token."""
        ids = self.encoder()(self.words)
        found = ids.lengths == 1
        found[found] = ids.values[ids.offsets[:-1][found]] == np.flatnonzero(found)
        return np.asarray(found)

    def pruned(
        self, blocks: Sequence[WordCounts], fixed: Array, choices: Array, size: int
    ) -> Array:
        """The `fixed` tokens, and as many of the ids `choices` as make `size`: the most useful.

        It is for Unigram and WordPiece, where no token needs another. Ties go by order.
        """
        room, at_first, present = size - int(fixed.sum()), len(choices), fixed.copy()
        present[choices] = True
        progress.follow(lambda: at_first - len(choices), at_first - room, "pruned")
        while len(choices) > room:
            uses = token_uses(encoded(blocks, self.encoder(present)), len(self.tokens))[choices]
            theirs = as_ragged(as_arrow(self.words).take(choices))
            without = self.encoder(present, whole_words=False)(theirs)
            worth = uses * np.maximum(without.lengths - 1, 1)
            kept = max(room, int(np.count_nonzero(worth) * KEPT_A_ROUND))
            order = np.argsort(-worth, kind="stable")
            present[choices[order[kept:]]] = False
            choices = choices[np.sort(order[:kept])]
        return np.asarray(present)
