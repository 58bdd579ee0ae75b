"""A trained tokenizer on its way to the export formats."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import tokenizers

from toksmith.export.formats import Obstacle
from toksmith.recipe.settings import Recipe
from toksmith.tokenizer.engines.json import JsonEngine
from toksmith.training.adapting.configuration import Configuration


@dataclass
class Trained:
    recipe: Recipe
    engine: JsonEngine
    losses: list[str]
    sentencepiece: bytes | None
    own_chat_template: str | None
    base: Configuration | None
    new_specials: list[str]  # Those that `extend` adds.
    samples: list[str]  # Of the user's text, on which every format is checked.
    sample_files: list[Path]  # A far larger sample, for a WordPiece model.

    @property
    def chat_templates(self) -> dict[str, str]:
        if self.own_chat_template:
            return {"default": self.own_chat_template}
        return self.base.chat_templates if self.base else {}

    @cached_property
    def stock(self) -> tokenizers.Tokenizer:
        """As an unmodified library loads it: with no custom steps."""
        return (JsonEngine(self.engine.source) if self.engine.custom_steps else self.engine).library

    @property
    def not_plain_bpe(self) -> Obstacle | None:
        """Why a list of byte-level merges would not be the whole model."""
        model = self.engine.spec["model"]
        if not self.recipe.byte_level or "merges" not in model or model.get("ignore_merges"):
            return Obstacle("it holds only byte-level BPE", by_a_setting=False)
        if self.recipe.added_tokens:
            return Obstacle("it cannot hold `added_tokens`")
        return (
            Obstacle("it cannot hold a custom `pre_tokenizer`")
            if self.recipe.pre_tokenizer
            else None
        )
