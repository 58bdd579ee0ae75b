"""The trainers of `tokenizers`.

They are fed the counted words, each as often as it occurs. That is all they would keep of the
documents, and it spares them the splitting.
"""

import json
from collections.abc import Iterator
from itertools import count

import tokenizers
from tokenizers import models, pre_tokenizers, trainers

from toksmith.arrays import as_arrow
from toksmith.errors import ToksmithError
from toksmith.kernels.spell import unit_counts
from toksmith.resources import require_memory
from toksmith.training.merge_list import MergeList
from toksmith.training.task import Task
from toksmith.training.trainable import (
    alphabet_of,
    as_tokens,
    trainable,
    whole_words,
    word_vocabularies,
)
from toksmith.training.vocabulary import Vocabulary, ranked
from toksmith.words.components import Component
from toksmith.words.counts import WordCounts


def train(task: Task) -> list[Vocabulary]:
    if task.recipe.model == "wordlevel":
        return _word_level(task)
    alphabet = alphabet_of(task)
    if len(alphabet) >= task.largest:
        return [Vocabulary(alphabet, scores=[0.0] * len(alphabet)) for _ in task.sizes]
    table = trainable(task.words, task.recipe, alphabet)
    return (_unigram if task.recipe.model == "unigram" else _bpe)(task, table, alphabet)


def _bpe(task: Task, table: WordCounts, alphabet: list[str]) -> list[Vocabulary]:
    recipe = task.recipe
    options = {
        "continuing_subword_prefix": recipe.continuing_prefix,
        "end_of_word_suffix": recipe.word_suffix,
        "max_token_length": recipe.max_token_length and recipe.max_token_length + 1,  # Exclusive.
    }
    trainer = trainers.BpeTrainer(
        vocab_size=task.largest,
        min_frequency=recipe.min_frequency,
        special_tokens=alphabet,  # Left to itself, it numbers affixed characters at random.
        show_progress=False,
        **{name: value for name, value in options.items() if value},
    )
    model = _run(task, table, models.BPE(), trainer)
    merges = MergeList(recipe, alphabet)
    for left, right in model["merges"]:
        merges.add(model["vocab"][left], model["vocab"][right])
    assert merges.tokens == list(model["vocab"]), "the trainer made a token twice"
    return [merges.vocabulary(size) for size in task.sizes]


def _unigram(task: Task, table: WordCounts, alphabet: list[str]) -> list[Vocabulary]:
    trainer = trainers.UnigramTrainer(
        vocab_size=task.largest,
        initial_alphabet=alphabet,
        max_piece_length=task.recipe.max_token_length or 16,
        show_progress=False,
    )
    scores = dict(_run(task, table, models.Unigram(), trainer)["vocab"])
    # It gives characters that it dropped the lowest score plus steps of 0.0001, in random order.
    floor = min(scores.values())
    for unit in alphabet:
        if scores[unit] <= floor + 0.0001 * len(alphabet):
            scores[unit] = floor
    return [ranked(list(scores), list(scores.values()))]


def _word_level(task: Task) -> list[Vocabulary]:
    trainer = trainers.WordLevelTrainer(
        vocab_size=task.largest, min_frequency=task.recipe.min_frequency, show_progress=False
    )
    words = _run(task, whole_words(task.words, task.recipe), models.WordLevel(), trainer)["vocab"]
    return word_vocabularies(task, list(words))


def _run(
    task: Task, table: WordCounts, model: models.Model, trainer: trainers.Trainer
) -> Component:
    byte_level = task.recipe.byte_level
    totals = unit_counts(*table, byte_level=byte_level)
    if totals.max() >= 2**31 or (task.recipe.model == "unigram" and table.counts.sum() >= 2**32):
        raise ToksmithError(
            "The huggingface trainers count in 32 bits, which this much text could overflow. "
            "Use `backend: native`."
        )
    require_memory(150 * len(table.words.flat), "The huggingface trainer", "use `backend: native`")
    separator = " " if byte_level else chr(next(n for n in count(1) if not totals[n]))
    tokenizer = tokenizers.Tokenizer(model)
    tokenizer.pre_tokenizer = pre_tokenizers.CharDelimiterSplit(separator)
    words = as_tokens(as_arrow(table.words), task.recipe)
    tokenizer.train_from_iterator(_repeated(words, table.counts.tolist(), separator), trainer)
    return dict(json.loads(tokenizer.to_str())["model"])


def _repeated(words: list[str], counts: list[int], separator: str) -> Iterator[str]:
    parts, held = [], 0
    for word, left in zip(words, counts, strict=True):
        while left:
            times = min(left, 1024)
            parts.append((word + separator) * times)
            left, held = left - times, held + times
            if held >= 1024:
                yield "".join(parts)
                parts, held = [], 0
    yield "".join(parts)
