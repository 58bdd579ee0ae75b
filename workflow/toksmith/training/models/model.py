"""What every model tells the rest of Toksmith. The answers here are those of plain BPE."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from toksmith.resources import MB, Resources

if TYPE_CHECKING:
    from toksmith.recipe.settings import Recipe
    from toksmith.training.task import Task
    from toksmith.training.vocabulary import Vocabulary
    from toksmith.words.components import Component


class Model(ABC):
    backends: tuple[str, ...] = ("native",)
    own_key: str | None = None  # A key of the recipe that only this model takes.
    needs_a_size = True
    sizes_are_prefixes = True  # Then one training at the largest size gives all smaller ones.
    takes_affixes = False
    threads = 8  # Of the native trainer.
    memory_a_word_byte = 8.5
    symbols_a_token = 1
    slowness = 1  # A library's trainer gets as many threads as for so many times the text.

    def defaults(self, recipe: Recipe) -> dict[str, object]:
        """Values for the keys that the user and the preset left out."""
        return {}

    def check(self, recipe: Recipe) -> None:  # noqa: B027 (Most settings suit most models.)
        """Raise ValueError, with the remedy, if the model cannot honour the recipe."""

    def resources(self, recipe: Recipe, text_bytes: int) -> Resources:
        """Of the native trainer."""
        words = min(text_bytes // 2, recipe.most_word_bytes or text_bytes)
        size = max(recipe.vocab_size or [0])
        # Past 65,535 symbols, the merge loop's cells are twice as wide.
        a_byte = self.memory_a_word_byte + (2 if size * self.symbols_a_token >= 1 << 16 else 0)
        runtime = 20 + self.slowness * words // (100 * MB)
        return Resources(self.threads, 300 + size // 1000, runtime, 0, a_byte, words)

    def span_pattern(self, recipe: Recipe) -> str | None:
        """The finished tokenizer's split, if its tokens may span the words of `pattern`."""
        return None

    def span_budget(self, recipe: Recipe) -> int | None:
        """The most text whose spans are counted."""
        return None

    def maps_bytes_in_normalizer(self, recipe: Recipe) -> bool:
        return False

    def required_characters(self, recipe: Recipe) -> set[str]:
        """Those that the alphabet must hold, whatever the text."""
        return set()

    def unknown_token(self) -> str:
        return "<unk>"

    def lost_units(self) -> str:
        """What becomes the unknown token, if there is no way to fall back to bytes."""
        return "characters"

    def as_json(self, recipe: Recipe, vocabulary: Vocabulary, ids: dict[str, int]) -> Component:
        """The `model` of tokenizer.json. With no merges, this is a model of characters."""
        return {
            "type": "BPE",
            "dropout": None,
            "unk_token": None if recipe.byte_level else recipe.roles.get("unk"),
            "continuing_subword_prefix": recipe.continuing_prefix,
            "end_of_word_suffix": recipe.word_suffix,
            "fuse_unk": recipe.backend == "sentencepiece",
            "byte_fallback": recipe.byte_fallback,
            "ignore_merges": False,
            "vocab": ids,
            "merges": vocabulary.merges,
        }

    @abstractmethod
    def train(self, task: Task) -> list[Vocabulary]:
        """Natively: a vocabulary for each of the task's sizes, as near to it as the text allows."""
