"""Unigram: start from a larger BPE vocabulary, and prune the pieces that save the fewest tokens.

Scores come from Viterbi counts. Those are integers, and scores are multiples of 1/64, so every
sum is exact and the result does not depend on word order or threads.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from toksmith.errors import require
from toksmith.training.adapting.specs import NEVER
from toksmith.training.models.model import Model

if TYPE_CHECKING:
    from toksmith.kernels.ragged import Array
    from toksmith.recipe.settings import Recipe
    from toksmith.training.task import Task
    from toksmith.training.vocabulary import Vocabulary
    from toksmith.words.components import Component

SEEDS_A_PIECE = 2  # Four or eight seeds a piece compress no better.
KEPT_A_ROUND = 0.85
# Taken off each log probability. Without it, common short pieces win: 5% more tokens.
COST_A_PIECE = 4
LONGEST_PIECE = 128


class Unigram(Model):
    backends: tuple[str, ...] = ("native", "huggingface", "sentencepiece")
    sizes_are_prefixes = False
    slowness = 16
    memory_a_word_byte = 9.5
    symbols_a_token = SEEDS_A_PIECE

    def defaults(self, recipe: Recipe) -> dict[str, object]:
        """To encode a run of one letter takes its length times that of the longest piece."""
        return {"max_token_length": LONGEST_PIECE if recipe.backend == "native" else 16}

    def check(self, recipe: Recipe) -> None:
        require(not recipe.min_frequency, "Unigram has no `min_frequency`; remove it")

    def maps_bytes_in_normalizer(self, recipe: Recipe) -> bool:
        """tokenizers 1.0 takes a ByteLevel pre-tokenizer only before BPE.

        So the pattern shapes the pieces in training alone, and the finished file does not split.
        """
        return recipe.byte_level and not recipe.pre_tokenizer

    def required_characters(self, recipe: Recipe) -> set[str]:
        """Unigram prefers even a reserved piece to an unknown character, so those must be known."""
        of_byte_pieces = "<>x0123456789ABCDEF" if recipe.byte_fallback else ""
        return {*"".join(recipe.specials), *of_byte_pieces}

    def as_json(self, recipe: Recipe, vocabulary: Vocabulary, ids: dict[str, int]) -> Component:
        scores = dict(zip(vocabulary.tokens, vocabulary.scores, strict=True))
        return {
            "type": "Unigram",
            "unk_id": None if recipe.byte_level else ids[recipe.roles["unk"]],
            "vocab": [[token, scores.get(token, NEVER)] for token in ids],
            "byte_fallback": recipe.byte_fallback,
        }

    def train(self, task: Task) -> list[Vocabulary]:
        from functools import partial

        import numpy as np

        from toksmith import progress
        from toksmith.arrays import as_arrow, as_ragged
        from toksmith.kernels.segment import best_path
        from toksmith.kernels.spell import NO_BYTES, Unknown
        from toksmith.kernels.trie import build_trie
        from toksmith.tokenizer.word_encoder import as_words
        from toksmith.training.merge_list import encoded, learn_bpe, token_uses
        from toksmith.training.trainable import as_tokens, trainable
        from toksmith.training.vocabulary import ranked

        recipe = task.recipe
        seeds, unit_uses = learn_bpe(task, SEEDS_A_PIECE * task.largest)
        blocks = [trainable(block, recipe, seeds.tokens[: seeds.first]) for block in task.blocks()]
        pieces = as_words(seeds.tokens, byte_level=recipe.byte_level)
        uses = np.append(unit_uses, seeds.times)
        size, at_first = max(task.largest, seeds.first), pieces.rows
        progress.follow(lambda: at_first - pieces.rows, at_first - size, "pruned")
        while True:
            trie = build_trie(pieces, np.arange(pieces.rows))
            segment = partial(
                best_path, trie=trie, unknown=Unknown(NO_BYTES), byte_level=recipe.byte_level
            )
            uses = token_uses(encoded(blocks, partial(segment, scores=_scores(uses))), pieces.rows)
            if pieces.rows <= size:
                break
            without = segment(pieces, scores=_scores(uses), whole_words=False)
            worth = uses * (without.lengths - 1)
            worth[: seeds.first] = np.iinfo(np.int64).max  # Single units always stay.
            kept = max(size, int(np.count_nonzero(worth) * KEPT_A_ROUND))
            keep = np.sort(np.argsort(-worth, kind="stable")[:kept])
            pieces, uses = as_ragged(as_arrow(pieces).take(keep)), uses[keep]
        return [ranked(as_tokens(as_arrow(pieces), recipe), _scores(uses).tolist())]


def _scores(uses: Array) -> Array:
    import numpy as np

    return np.asarray(np.round(64 * np.log((uses + 0.5) / (uses + 0.5).sum())) / 64 - COST_A_PIECE)
