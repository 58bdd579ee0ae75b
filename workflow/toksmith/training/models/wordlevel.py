"""The most frequent words, ties in alphabetical order, as in `tokenizers.WordLevelTrainer`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from toksmith.errors import require
from toksmith.training.models.model import Model

if TYPE_CHECKING:
    from toksmith.recipe.settings import Recipe
    from toksmith.training.task import Task
    from toksmith.training.vocabulary import Vocabulary
    from toksmith.words.components import Component


class WordLevel(Model):
    backends = ("native", "huggingface", "sentencepiece")
    needs_a_size = False
    memory_a_word_byte = 5

    def defaults(self, recipe: Recipe) -> dict[str, object]:
        over_bytes = recipe.byte_level and "byte_level" in recipe.model_fields_set
        split = {} if over_bytes else {"pattern": "words"}
        return {"byte_level": False, "byte_fallback": False, **split}

    def check(self, recipe: Recipe) -> None:
        if recipe.backend == "sentencepiece":
            return
        require(
            not (recipe.max_token_length or recipe.max_alphabet),
            "a word-level model has no `max_token_length` or `max_alphabet`; remove it",
        )
        require(
            not recipe.byte_fallback, "for words that fall back to bytes, use `byte_level: true`"
        )

    def lost_units(self) -> str:
        return "words"

    def as_json(self, recipe: Recipe, vocabulary: Vocabulary, ids: dict[str, int]) -> Component:
        if recipe.byte_level or recipe.byte_fallback:  # Only BPE can spell an unknown word.
            return super().as_json(recipe, vocabulary, ids) | {"ignore_merges": True}
        return {"type": "WordLevel", "vocab": ids, "unk_token": recipe.roles["unk"]}

    def train(self, task: Task) -> list[Vocabulary]:
        import pyarrow as pa
        import pyarrow.compute as pc

        from toksmith.arrays import as_arrow
        from toksmith.training.trainable import (
            as_tokens,
            in_token_order,
            whole_words,
            word_vocabularies,
        )

        table = whole_words(task.words, task.recipe)
        table = table.where(table.counts >= task.recipe.min_frequency)
        spelt = in_token_order(table.words) if task.recipe.byte_level else table.words
        columns = pa.table({"count": table.counts, "word": as_arrow(spelt)})
        order = [("count", "descending"), ("word", "ascending")]
        wanted = min(task.largest, len(columns))
        best = pa.array(pc.select_k_unstable(columns, wanted, order) if wanted else [], pa.int64())
        return word_vocabularies(task, as_tokens(as_arrow(table.words).take(best), task.recipe))
