"""What a trainer is given: the recipe, the sizes, and the text or its counts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from toksmith.arrays import Texts
from toksmith.kernels.ragged import Array
from toksmith.recipe.settings import Recipe
from toksmith.words.combining import in_blocks
from toksmith.words.components import Spec
from toksmith.words.counts import HeldWords, WordCounts, concatenate

_BLOCK_BYTES = 1 << 20


class CountTable(NamedTuple):
    """Some of a corpus's distinct words, with their whole counts. They are read when needed."""

    corpus: str
    read: Callable[[], HeldWords]


@dataclass
class Task:
    recipe: Recipe
    sizes: list[int | None]  # How many tokens to learn for each `vocab_size`; None for all.
    word_tables: Sequence[CountTable] = ()
    span_tables: Sequence[CountTable] = ()  # For a model whose tokens may span words.
    characters: Array | None = None  # How often each occurs, unless the model is over bytes.
    texts: Callable[[], Iterator[Texts]] = lambda: iter(())  # For a trainer that takes no counts.
    text_bytes: int = 0
    balancing: dict[str, WordCounts] = field(default_factory=dict)  # By corpus.
    base: Spec | None = None

    @property
    def largest(self) -> int:
        return max(1 << 40 if size is None else size for size in self.sizes)

    def blocks(self, corpus: str | None = None) -> Iterator[WordCounts]:
        """The words, a few at a time."""
        return _blocks([one for one in self.word_tables if corpus in (None, one.corpus)])

    def spans(self) -> Iterator[WordCounts]:
        return _blocks(self.span_tables)

    @cached_property
    def words(self) -> WordCounts:
        """All at once."""
        return concatenate([one.read() for one in self.word_tables]).table


def _blocks(tables: Sequence[CountTable]) -> Iterator[WordCounts]:
    return (block for one in tables for block in in_blocks(one.read().table, _BLOCK_BYTES))
