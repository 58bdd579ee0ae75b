"""Superword BPE (Liu et al. 2025): ordinary merges first, then merges that may span words.

The finished tokenizer splits only at digits. So the second phase starts from a sample of the
spans between them, encoded exactly as that tokenizer would encode them with the first merges.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from toksmith.errors import require
from toksmith.recipe.patterns import DIGIT_GROUPS, OWN_DIGITS, span_pattern
from toksmith.resources import Resources
from toksmith.training.models.model import Model

if TYPE_CHECKING:
    from toksmith.recipe.settings import Recipe
    from toksmith.training.task import Task
    from toksmith.training.vocabulary import Vocabulary


class SuperwordBpe(Model):
    own_key = "superword"
    sizes_are_prefixes = False

    def defaults(self, recipe: Recipe) -> dict[str, object]:
        from toksmith.recipe.settings import Superword

        return {"superword": Superword()}

    def check(self, recipe: Recipe) -> None:
        require(recipe.byte_level, f"{recipe.model} needs `byte_level`")
        require(
            recipe.pattern in tuple(OWN_DIGITS),
            f"`superword` needs one of the patterns {', '.join(OWN_DIGITS)}",
        )

    def resources(self, recipe: Recipe, text_bytes: int) -> Resources:
        first = super().resources(recipe, text_bytes)
        return first._replace(
            word_bytes=max(first.word_bytes, min(text_bytes, self.span_budget(recipe)))
        )

    def span_pattern(self, recipe: Recipe) -> str:
        own = OWN_DIGITS[str(recipe.pattern)]
        return span_pattern(DIGIT_GROUPS[recipe.digits] if recipe.digits else own)

    def span_budget(self, recipe: Recipe) -> int:
        assert recipe.superword
        return int(recipe.superword.budget)

    def train(self, task: Task) -> list[Vocabulary]:
        from toksmith.kernels.learn_merges import Limits
        from toksmith.training.merge_list import learn_bpe

        settings = task.recipe.superword
        assert settings
        merges = learn_bpe(task, int(task.largest * settings.transition)).merges
        limits = Limits(max_words=settings.max_words)
        merges.learn([merges.encoded(task.spans())], task.largest, limits)
        return [merges.vocabulary(task.largest)]
