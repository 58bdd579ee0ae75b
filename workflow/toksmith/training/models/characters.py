"""One token for each of the most frequent characters."""

from __future__ import annotations

from typing import TYPE_CHECKING

from toksmith.errors import require
from toksmith.training.models.model import Model

if TYPE_CHECKING:
    from toksmith.recipe.settings import Recipe
    from toksmith.training.task import Task
    from toksmith.training.vocabulary import Vocabulary


class Characters(Model):
    backends = ("native", "sentencepiece")
    needs_a_size = False

    def defaults(self, recipe: Recipe) -> dict[str, object]:
        return {"pattern": "metaspace", "byte_level": False}

    def check(self, recipe: Recipe) -> None:
        require(not recipe.byte_level, "`char` needs `byte_level: false`")

    def train(self, task: Task) -> list[Vocabulary]:
        from toksmith.training.trainable import alphabet_of
        from toksmith.training.vocabulary import Vocabulary

        vocabularies = []
        for size in task.sizes:
            alphabet = alphabet_of(task, size)
            if size and len(alphabet) > size:  # The space was not among the most frequent.
                alphabet = alphabet_of(task, size - 1)
            vocabularies.append(Vocabulary(alphabet))
        return vocabularies
