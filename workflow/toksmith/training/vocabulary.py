"""What a trainer learned, and the tokenizer.json that is assembled from it.

Training stores the vocabulary alone. Ids, roles and templates are added at export, so a change to
them trains nothing.
"""

import copy
from typing import NamedTuple

import msgspec

from toksmith.recipe.settings import Recipe
from toksmith.training.adapting.configuration import Configuration
from toksmith.training.adapting.specs import with_added, with_more, with_only
from toksmith.training.models import model_of
from toksmith.words.byte_alphabet import BYTE_PIECES
from toksmith.words.components import Spec, added_token, all_ids, renumber


class Vocabulary(msgspec.Struct):
    """It holds no special tokens and no fallback bytes; but for `shrink`, all that is kept."""

    tokens: list[str]
    merges: list[tuple[str, str]] = []
    scores: list[float] = []
    uses: list[int] | None = None  # How often each token occurs in the encoded training text.
    sentencepiece: bytes | None = None  # That trainer's model, for its settings.
    notes: list[str] = []


class Blueprint(NamedTuple):
    """All of a tokenizer but what is learned."""

    recipe: Recipe
    components: Spec  # The normaliser, pre-tokenizer, post-processor and decoder.
    base: Spec | None = None  # The tokenizer.json that it starts from.
    configuration: Configuration | None = None  # That base's.

    @property
    def taken_ids(self) -> int:
        """How many ids of `vocab_size` are not the trainer's to fill."""
        if self.base and self.recipe.extend:
            old = all_ids(self.base)
            new = {*self.recipe.specials, *self.recipe.added_tokens}.difference(old)
            return max(old.values()) + 1 + len(new)
        return 0 if self.recipe.shrink else self.recipe.fixed_ids


def ranked(pieces: list[str], scores: list[float]) -> Vocabulary:
    """A Unigram vocabulary, best first. Multiples of 1/64 add up alike in every library."""
    rows = sorted(zip((-round(64 * score) / 64 for score in scores), pieces, strict=True))
    return Vocabulary([piece for _, piece in rows], scores=[0.0 - cost for cost, _ in rows])


def assemble(blueprint: Blueprint, vocabulary: Vocabulary) -> Spec:
    recipe, components, base, _ = blueprint
    if base and recipe.extend:
        longer = with_more(base, vocabulary.tokens, vocabulary.merges, vocabulary.scores)
        return with_added(longer, recipe.specials, recipe.added_tokens)
    if base and recipe.shrink:
        return with_only(base, vocabulary.tokens)
    body = [*BYTE_PIECES, *vocabulary.tokens] if recipe.byte_fallback else vocabulary.tokens
    tokens = (
        recipe.specials + body if recipe.special_position == "first" else body + recipe.specials
    )
    ids = {token: number for number, token in enumerate(tokens)}
    added = {token: number for number, token in enumerate(recipe.added_tokens, len(ids))}
    added_tokens = [
        *(added_token(token, ids[token], special=True) for token in recipe.specials),
        *(added_token(token, number, special=False) for token, number in added.items()),
    ]
    if base:  # They keep their flags, such as RoBERTa's mask that takes the space before it.
        theirs = {token["content"]: token for token in base["added_tokens"]}
        added_tokens = [theirs.get(t["content"], t) | {"id": t["id"]} for t in added_tokens]
    components = copy.deepcopy(components)
    renumber(components["post_processor"], ids | added)
    return {
        "version": "1.0",
        "truncation": None,  # Saved, these two would falsify every count of tokens.
        "padding": None,
        "added_tokens": added_tokens,
        **components,
        "model": model_of(recipe).as_json(recipe, vocabulary, ids),
    }
