"""Parity-aware BPE (Foroutan et al. 2025): each merge goes to the worst-compressed language.

How well a language is compressed is measured on its balancing text, which is parallel.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from toksmith.errors import require
from toksmith.training.models.model import Model

if TYPE_CHECKING:
    from toksmith.recipe.settings import Recipe
    from toksmith.training.task import Task
    from toksmith.training.vocabulary import Vocabulary


class ParityBpe(Model):
    own_key = "balance"

    def check(self, recipe: Recipe) -> None:
        require(recipe.balance, "add `balance: {path: FOLDER}` of parallel text")
        require(recipe.byte_level, "parity-bpe needs `byte_level`")

    def train(self, task: Task) -> list[Vocabulary]:
        from toksmith.kernels.learn_merges import Limits
        from toksmith.training.merge_list import encoded, learn_bpe

        balance = task.recipe.balance
        assert balance
        merges = learn_bpe(
            task, min(256 + balance.global_merges, task.largest), by_spelling=True
        ).merges
        languages = [merges.encoded(task.blocks(corpus)) for corpus in task.balancing]
        balancing = [encoded([table], merges.encoder()) for table in task.balancing.values()]
        turns = min(int(balance.alpha * balance.window / len(languages)), balance.window)
        limits = Limits(window=balance.window, max_turns=turns)
        merges.learn(languages, task.largest, limits, balancing)
        return [merges.vocabulary(size) for size in task.sizes]
