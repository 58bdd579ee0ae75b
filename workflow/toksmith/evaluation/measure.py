"""Run one tokenizer over the evaluation texts."""

import importlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from toksmith import progress
from toksmith.arrays import TEXT, Texts, as_arrow, as_ragged, blocks, read_texts
from toksmith.evaluation.distribution import distribution_metrics
from toksmith.evaluation.health import learned_tokens, vocabulary_health
from toksmith.evaluation.measurement import Health, Measurement, TextMeasurement
from toksmith.evaluation.metrics import tally_modules
from toksmith.evaluation.narrow import spread_in_sample, spread_in_words
from toksmith.evaluation.split_limit import split_limit
from toksmith.evaluation.subject import Batch, Subject, Tally, Text
from toksmith.kernels.ragged import Array, Ragged
from toksmith.process import map_in_threads
from toksmith.tokenizer.tokenizer import Tokenizer
from toksmith.training.task import CountTable
from toksmith.words.counts import WordCounts
from toksmith.words.normalizer import prepend

GROUPS = 256  # Documents are dealt into this many groups, which the bootstrap resamples.
_BATCH = 2 << 20


class _Block(NamedTuple):
    text: Text
    first: int  # The number of its first document in the text.
    documents: Texts
    sizes: Array


class _Counted(NamedTuple):
    sums: dict[str, Array]  # By tally, for each group.
    lengths: Array  # Of each document, in tokens.
    frequencies: Array  # Of each id.


class Training(NamedTuple):
    """What is known of the training text of a tokenizer that was trained here."""

    uses: dict[str, int] | None  # Of each token, in all of it.
    tables: Sequence[CountTable]
    tables_are_all: bool
    old_ids: list[int | None] | None  # If it was extended or shrunk.


def measure(
    tokenizer: Tokenizer, texts: list[Text], fit: list[Path], training: Training | None
) -> Measurement:
    """`fit` is a sample of the training text. It stands in for what `training` does not tell."""
    encode = tokenizer.bulk.encode
    batches = [block for documents in read_texts(fit) for block in blocks(documents, _BATCH)]
    subject = Subject(tokenizer, Ragged.concatenate(map_in_threads(encode, batches)))
    with ThreadPoolExecutor(1) as beside:  # Neither half keeps all threads busy by itself.
        health = beside.submit(_health, subject, training)
        is_extended = bool(training and None in (training.old_ids or ()))
        return Measurement(_of_texts(subject, texts, is_extended), *health.result())


def _of_texts(subject: Subject, texts: list[Text], is_extended: bool) -> list[TextMeasurement]:
    tokenizer, encode = subject.tokenizer, subject.tokenizer.bulk.encode
    tallies: list[Tally] = [
        importlib.import_module(name).prepare(subject) for name in tally_modules()
    ]

    def count(block: _Block) -> _Counted:
        with progress.part(len(as_ragged(block.documents).flat)):
            batch = Batch(block.text, block.documents, encode(block.documents), block.sizes)
            columns = {name: column for tally in tallies for name, column in tally(batch).items()}
        groups = (block.first + np.arange(len(block.documents))) % GROUPS
        sums = {name: np.bincount(groups, column, GROUPS) for name, column in columns.items()}
        seen = np.bincount(batch.ids.flat, minlength=tokenizer.vocab_size).astype(np.int32)
        return _Counted(sums, batch.ids.lengths, seen)

    results, none = [], np.zeros(tokenizer.vocab_size, np.int64)
    for text in texts:
        parts = map_in_threads(count, _blocks(text))
        frequencies = sum((part.frequencies for part in parts), none)
        results.append(_of_text(tokenizer, text, parts, frequencies))
        if is_extended:
            results[-1] = replace(results[-1], split_limit=split_limit(tokenizer, text))
    return results


def _health(subject: Subject, training: Training | None) -> tuple[Health, list[str]]:
    """Also returns the metrics that come from a sample."""
    tokenizer, old_ids = subject.tokenizer, training and training.old_ids
    learned = learned_tokens(subject, np.array([old is not None for old in old_ids or [None]]))
    uses = spread = None
    if not training:
        return vocabulary_health(subject, learned, uses, spread), []
    sampled = []
    if training.uses:
        uses = np.array([training.uses.get(token, 0) for token in tokenizer.engine.tokens])
    elif subject.fitted.rows:
        uses = np.bincount(subject.fitted.flat, minlength=tokenizer.vocab_size)
        sampled += ["absent_tokens", "rare_tokens"]
    native = tokenizer.bulk.native
    if native and training.tables:
        tables = (one.read() for one in training.tables)
        spread = spread_in_words(subject, tables, native.encode_words, learned)
    elif subject.fitted.rows:
        spread = spread_in_sample(subject)
    if not (native and training.tables_are_all):
        sampled.append("narrow_tokens")
    return vocabulary_health(subject, learned, uses, spread), sampled


def _of_text(
    tokenizer: Tokenizer, text: Text, parts: list[_Counted], frequencies: Array
) -> TextMeasurement:
    lengths = np.concatenate([part.lengths for part in parts])
    median, p99 = np.percentile(lengths, [50, 99]).tolist()
    figures = {"median_length": median, "p99_length": p99, **distribution_metrics(frequencies)}
    if text.letters:
        figures["whole_words"] = whole_words(tokenizer, WordCounts.read(text.letters))
    sums = {
        name: np.sum([part.sums[name] for part in parts], axis=0)[: len(lengths)].tolist()
        for name in parts[0].sums
    }
    return TextMeasurement(sums, figures)


def _blocks(text: Text) -> Iterator[_Block]:
    sizes, first = np.load(text.sizes), 0
    for documents in read_texts(text.files):
        for block in blocks(documents, _BATCH):
            yield _Block(text, first, block, sizes[first : first + len(block)])
            first += len(block)


def whole_words(tokenizer: Tokenizer, letters: WordCounts) -> float:
    space = tokenizer.bulk.encode(pa.array(["a", " a", "a a"], TEXT)).lengths
    adds_its_own = space[2] < space[0] + space[1]
    words = as_arrow(letters.words, TEXT)
    words = words if adds_its_own else prepend(words, prefix=" ", always=True)
    ids = Ragged.concatenate(map_in_threads(tokenizer.bulk.encode, blocks(words, _BATCH // 4)))
    whole = ids.lengths == 1
    whole[whole] = ids.values[ids.offsets[:-1][whole]] != tokenizer.unk_id
    return float(letters.counts[whole].sum() / letters.counts.sum())
