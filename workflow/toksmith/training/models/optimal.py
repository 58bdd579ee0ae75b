"""The vocabulary that gives the fewest tokens, in a stock Unigram file whose scores are all equal.

BPE gives the vocabulary to start from. The other candidates are all substrings that could matter,
or with `superword`, the tokens of a far larger superword BPE. training/fewest.py chooses.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from toksmith.errors import require
from toksmith.resources import Resources
from toksmith.training.models.superword import SuperwordBpe
from toksmith.training.models.unigram import Unigram

if TYPE_CHECKING:
    from toksmith.kernels.ragged import Ragged
    from toksmith.recipe.settings import Recipe
    from toksmith.training.task import Task
    from toksmith.training.vocabulary import Vocabulary

_AT_FIRST, _SEEDS_A_TOKEN = 2, 6  # Times the size.
_WITHIN_WORDS = 0.25  # Of the size: where the seeds start to span words.
_SUPERWORD = SuperwordBpe()


class Optimal(Unigram):
    backends = ("native",)
    own_key = "superword"
    memory_a_word_byte = 10
    symbols_a_token = _SEEDS_A_TOKEN

    def check(self, recipe: Recipe) -> None:
        require(recipe.byte_level, "`optimal` needs `byte_level`")
        require(not recipe.min_frequency, "`optimal` has no `min_frequency`; remove it")
        if recipe.superword:
            _SUPERWORD.check(recipe)

    def maps_bytes_in_normalizer(self, recipe: Recipe) -> bool:
        return False

    def resources(self, recipe: Recipe, text_bytes: int) -> Resources:
        usual = super().resources(recipe, text_bytes)
        spans = min(text_bytes, self.span_budget(recipe) or 0)
        return usual._replace(mem_mb=usual.mem_mb + 600, word_bytes=max(usual.word_bytes, spans))

    def span_pattern(self, recipe: Recipe) -> str | None:
        return _SUPERWORD.span_pattern(recipe) if recipe.superword else None

    def span_budget(self, recipe: Recipe) -> int | None:
        return _SUPERWORD.span_budget(recipe) if recipe.superword else None

    def train(self, task: Task) -> list[Vocabulary]:
        import pyarrow.compute as pc

        from toksmith.arrays import as_arrow, flags
        from toksmith.training.candidates import after_the_bytes, are_few, usable_substrings
        from toksmith.training.fewest import choose
        from toksmith.training.trainable import as_tokens
        from toksmith.training.vocabulary import Vocabulary
        from toksmith.words.counts import concatenate

        recipe, size = task.recipe, task.largest
        has_substrings = not recipe.superword and are_few(
            one.read().table for one in task.word_tables
        )
        seeds = _seeds(task, _AT_FIRST if has_substrings else _SEEDS_A_TOKEN)
        tables = task.span_tables if recipe.superword else task.word_tables
        words = concatenate([one.read() for one in tables])
        others = [usable_substrings(words.table, recipe, size - 256)] if has_substrings else []
        candidates = after_the_bytes(*seeds, *others)
        first = seeds[0].slice(0, min(_AT_FIRST * size, seeds[0].rows))
        start = flags(pc.is_in(as_arrow(candidates), as_arrow(first)))
        # Spans hold many phrases of one document, which save nothing on other text.
        broad = bool(recipe.max_count_per_document or recipe.superword)
        chosen = choose(words, candidates, start, size, exactly=has_substrings, broad=broad)
        tokens = as_tokens(as_arrow(candidates).filter(chosen), recipe)
        return [Vocabulary(tokens, scores=[-1.0] * len(tokens))]


def _seeds(task: Task, times: int) -> list[Ragged]:
    """The tokens of one or two BPEs. The first has so many `times` the size."""
    from toksmith.kernels.learn_merges import Limits
    from toksmith.tokenizer.word_encoder import as_words
    from toksmith.training.merge_list import learn_bpe

    size, superword = task.largest, task.recipe.superword
    found = [learn_bpe(task, size if superword else times * size).merges]
    if superword:
        spanning = learn_bpe(task, int(_WITHIN_WORDS * size)).merges
        limits = Limits(max_words=superword.max_words)
        spanning.learn([spanning.encoded(task.spans())], times * size, limits)
        found.insert(0, spanning)
    return [as_words(merges.tokens, byte_level=True) for merges in found]
