"""`extend` and `shrink`. They take their kind of model from the base; see training/adapting."""

from __future__ import annotations

from typing import TYPE_CHECKING

from toksmith.resources import Resources, to_serialise
from toksmith.training.models.model import Model

if TYPE_CHECKING:
    from toksmith.recipe.settings import Recipe
    from toksmith.training.task import Task
    from toksmith.training.vocabulary import Vocabulary

LARGE_BASE = 260_000  # Tokens. The base is not fetched yet when its jobs are planned.


class _Adapted(Model):
    def resources(self, recipe: Recipe, text_bytes: int) -> Resources:
        return super().resources(recipe, text_bytes)._replace(mem_mb=to_serialise(LARGE_BASE))


class Extension(_Adapted):
    def train(self, task: Task) -> list[Vocabulary]:
        from toksmith.training.adapting.extending import extend

        return extend(task)


class Shrinking(_Adapted):
    def train(self, task: Task) -> list[Vocabulary]:
        from toksmith.training.adapting.shrinking import shrink

        return shrink(task)
