"""Plain BPE, with the vocabulary and merges of `tokenizers.BpeTrainer`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from toksmith.training.models.model import Model

if TYPE_CHECKING:
    from toksmith.training.task import Task
    from toksmith.training.vocabulary import Vocabulary


class Bpe(Model):
    backends = ("native", "huggingface", "sentencepiece")
    takes_affixes = True

    def train(self, task: Task) -> list[Vocabulary]:
        from toksmith.training.merge_list import learn_bpe

        learned = learn_bpe(task, task.largest)
        return [learned.merges.vocabulary(size, learned.unit_uses) for size in task.sizes]
