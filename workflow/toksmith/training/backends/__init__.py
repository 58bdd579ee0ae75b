"""The backends: who does the training. A library's trainer is imported only when it runs."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

from toksmith.errors import require
from toksmith.recipe.patterns import sentencepiece_words
from toksmith.resources import MB, Resources, distinct_megabytes, streaming
from toksmith.training.models import model_of

if TYPE_CHECKING:
    from toksmith.recipe.settings import Recipe
    from toksmith.training.task import Task
    from toksmith.training.vocabulary import Vocabulary


class Backend:
    """The native backend, whose trainers are the models' own."""

    modules: tuple[str, ...] = ()  # Those that `train` imports by name.

    def defaults(self, recipe: Recipe) -> dict[str, object]:
        """They outrank the model's."""
        return {}

    def check(self, recipe: Recipe) -> None:
        require(
            not recipe.sentencepiece, "the `sentencepiece` options need `backend: sentencepiece`"
        )

    def trains_on_counts(self, recipe: Recipe) -> bool:
        """If not, the trainer reads the text itself."""
        return True

    def own_split(self, recipe: Recipe) -> str | None:
        """The pattern to count by, if the trainer normalises and splits for itself."""
        return None

    def resources(self, recipe: Recipe, text_bytes: int) -> Resources:
        return model_of(recipe).resources(recipe, text_bytes)

    def train(self, task: Task) -> list[Vocabulary]:
        return model_of(task.recipe).train(task)


class Library(Backend):
    def __init__(self, name: str) -> None:
        self.modules = (f"{__name__}.{name}",)

    def resources(self, recipe: Recipe, text_bytes: int) -> Resources:
        threads = streaming(text_bytes * model_of(recipe).slowness).threads
        if self.trains_on_counts(recipe):
            memory = 1000 + int(150 * distinct_megabytes(text_bytes))
            return Resources(threads, memory, 20 + text_bytes // (100 * MB))
        return Resources(threads, 1000 + 25 * text_bytes // MB, 20 + text_bytes // (30 * MB))

    def train(self, task: Task) -> list[Vocabulary]:
        return list(importlib.import_module(self.modules[0]).train(task))


class SentencePieceLibrary(Library):
    _CANNOT_DO = (
        *("byte_level", "normalize", "lowercase", "min_frequency", "max_alphabet", "whole_atoms"),
        *("continuing_prefix", "word_suffix", "pre_tokenizer", "trim_offsets"),
    )

    def defaults(self, recipe: Recipe) -> dict[str, object]:
        from toksmith.recipe.settings import SentencePiece

        return {
            "pattern": "metaspace",
            "prefix_space": recipe.model == "wordlevel",
            "byte_fallback": True,
            "max_token_length": 16,
            "sentencepiece": SentencePiece(),
        }

    def check(self, recipe: Recipe) -> None:
        for key in self._CANNOT_DO:
            remedy = f"sentencepiece cannot do `{key}`; remove it or change `backend`"
            require(not getattr(recipe, key), remedy)
        require(recipe.min_word_count == 1, "sentencepiece cannot do `min_word_count`; remove it")
        require(
            not recipe.digits, "in place of `digits`, set `sentencepiece: {split_digits: true}`"
        )
        require(recipe.pattern == "metaspace", "sentencepiece has its own split; remove `pattern`")
        require(
            (recipe.max_token_length or 0) <= 512,
            "sentencepiece allows a `max_token_length` of up to 512",
        )
        require(
            not any(" " in token for token in recipe.added_tokens),
            "sentencepiece's `added_tokens` cannot hold spaces",
        )
        if recipe.model == "wordlevel":
            require(
                recipe.prefix_space and recipe.byte_fallback,
                "sentencepiece's word model needs `prefix_space` and `byte_fallback`, or "
                "tokenizer.json could not give the same ids",
            )
            require(
                not (recipe.sentencepiece and recipe.sentencepiece.user_defined_symbols),
                "sentencepiece's word model has no `user_defined_symbols`; remove them",
            )

    def trains_on_counts(self, recipe: Recipe) -> bool:
        """Word counts give the same model as the text only for BPE whose pieces stay in words."""
        options = recipe.sentencepiece
        assert options
        has_words = options.split_by_whitespace or options.split_by_unicode_script
        needs_items = recipe.prefix_space or options.input_sentence_size
        return recipe.model == "bpe" and has_words and not needs_items

    def own_split(self, recipe: Recipe) -> str:
        assert recipe.sentencepiece
        return sentencepiece_words(recipe.sentencepiece)


BACKENDS = {
    "native": Backend(),
    "huggingface": Library("huggingface"),
    "sentencepiece": SentencePieceLibrary("sentencepiece"),
}
