"""Count words as a tokenizer that is yet to be trained will split them."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import msgspec

from toksmith.recipe.portable import CustomStep
from toksmith.words.components import Component

if TYPE_CHECKING:
    from toksmith.arrays import Texts
    from toksmith.words.counts import Documents, HeldWords, WordCounts


class Split(msgspec.Struct, frozen=True):
    """All that decides which words a text has. Tokenizers with equal splits share their counts."""

    normalizer: Component | None = None
    pre_tokenizer: Component | None = None
    custom: CustomStep | None = None


def count_held_words(
    split: Split, documents: Iterable["Documents"], cap: int | None = None
) -> Iterator["HeldWords"]:
    from toksmith.tokenizer.custom_steps import tracked
    from toksmith.words.counting import count

    with tracked({"pre_tokenizer": split.custom} if split.custom else {}) as steps:
        custom = steps.get("pre_tokenizer")
        yield from count(documents, split.normalizer, split.pre_tokenizer, custom, cap)


def count_words(split: Split, batches: Iterable["Texts"]) -> Iterator["WordCounts"]:
    """For text in which it does not matter which documents hold a word."""
    import numpy as np

    from toksmith.words.counts import Documents

    documents = (Documents(texts, np.zeros(len(texts), np.uint32)) for texts in batches)
    return (found.table for found in count_held_words(split, documents))
