"""WordPiece. It learns as BPE does, keeps only the tokens, and encodes by the longest match."""

from __future__ import annotations

from typing import TYPE_CHECKING

from toksmith.errors import require
from toksmith.training.models.model import Model

if TYPE_CHECKING:
    from toksmith.recipe.settings import Recipe
    from toksmith.training.task import Task
    from toksmith.training.vocabulary import Vocabulary
    from toksmith.words.components import Component


class WordPiece(Model):
    backends = ("native", "huggingface")
    takes_affixes = True

    def defaults(self, recipe: Recipe) -> dict[str, object]:
        over_characters = {"byte_level": False, "byte_fallback": False}
        return {"continuing_prefix": "##", "pattern": "bert", **over_characters}

    def check(self, recipe: Recipe) -> None:
        require(recipe.continuing_prefix, "WordPiece needs a `continuing_prefix`")

    def unknown_token(self) -> str:
        return "[UNK]"

    def as_json(self, recipe: Recipe, vocabulary: Vocabulary, ids: dict[str, int]) -> Component:
        return {
            "type": "WordPiece",
            "unk_token": None if recipe.byte_level else recipe.roles["unk"],
            "continuing_subword_prefix": recipe.continuing_prefix,
            "max_input_chars_per_word": 100,
            "vocab": ids,
        }

    def train(self, task: Task) -> list[Vocabulary]:
        from toksmith.training.merge_list import learn_bpe

        merges = learn_bpe(task, task.largest).merges
        return [merges.vocabulary(size) for size in task.sizes]
