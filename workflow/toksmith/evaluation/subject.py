"""What a tally sees. A tally is a module with `prepare(subject) -> Tally`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from toksmith.arrays import Texts
from toksmith.kernels.ragged import Array, Ragged
from toksmith.tokenizer.engines.json import JsonEngine
from toksmith.tokenizer.tokenizer import Tokenizer
from toksmith.tokenizer.word_encoder import as_words
from toksmith.words.components import affixes, is_byte_level


@dataclass
class Text:
    files: list[Path]
    sizes: Path
    letters: Path | None
    spaced: bool
    smiles: bool


@dataclass
class Subject:
    """The tokenizer under evaluation."""

    tokenizer: Tokenizer
    fitted: Ragged  # Its ids for the sample of training text.

    @cached_property
    def spellings(self) -> Ragged:
        return Ragged.from_bytes(self.tokenizer.engine.spellings)

    @cached_property
    def in_words(self) -> Ragged:
        """Each token as its model finds it in a word: with no affix, and a space as it is there."""
        engine = self.tokenizer.engine
        if not isinstance(engine, JsonEngine) or is_byte_level(engine.spec):
            return self.spellings
        prefix, suffix = affixes(engine.spec["model"])
        bare = (token.removeprefix(prefix).removesuffix(suffix) for token in engine.tokens)
        return as_words(bare, byte_level=False)


@dataclass
class Batch:
    text: Text
    documents: Texts
    ids: Ragged
    sizes: Array  # Each document's characters and words.


Tally = Callable[[Batch], dict[str, Array]]  # Name -> a number for each document.
