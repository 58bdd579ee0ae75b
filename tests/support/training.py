"""Train straight from documents, without the store."""

import json
from functools import partial

import numpy as np
import tokenizers

from support.texts import as_array
from toksmith.config.loading import validate
from toksmith.kernels.spell import unit_counts
from toksmith.training.backends import BACKENDS
from toksmith.training.blueprint import blueprint_of
from toksmith.training.pipeline import counting_components
from toksmith.training.task import CountTable, Task
from toksmith.training.train import learned_sizes
from toksmith.training.vocabulary import assemble
from toksmith.words import counting
from toksmith.words.counts import Documents

native, huggingface = BACKENDS["native"], BACKENDS["huggingface"]


def recipe_of(**keys):
    return validate({"corpora": {"a": "a"}, "tokenizers": {"t": keys}}).tokenizers["t"]


def count_held(recipe, documents, spans=False):
    batch = Documents(as_array(documents), np.arange(1, len(documents) + 1, dtype=np.uint32))
    split = counting_components(recipe, spans=spans)
    (found,) = counting.count([batch], **split, cap=recipe.max_count_per_document)
    return found


def count(recipe, documents, spans=False):
    return count_held(recipe, documents, spans).table


def words_of(documents, **split):
    """The tables of counts, by a normaliser and a pre-tokenizer."""
    batch = Documents(as_array(documents), np.zeros(len(documents), np.uint32))
    return [found.table for found in counting.count([batch], **split)]


def task_of(documents, **keys):
    recipe = recipe_of(**keys)
    corpora = documents if isinstance(documents, dict) else {"": documents}
    words, spans = (
        [
            CountTable(name, partial(count_held, recipe, texts, spans))
            for name, texts in corpora.items()
        ]
        for spans in (False, True)
    )
    task = Task(recipe, learned_sizes(blueprint_of(recipe), recipe.vocab_size), words, spans)
    task.characters = unit_counts(*task.words, byte_level=False)
    return task


def spec_of(task, vocabulary):
    return assemble(blueprint_of(task.recipe), vocabulary)


def stock(task, backend=native):
    (vocabulary,) = backend.train(task)
    return tokenizers.Tokenizer.from_str(json.dumps(spec_of(task, vocabulary)))


def tokens_in(tokenizer, documents):
    return sum(
        len(found.ids) for found in tokenizer.encode_batch(documents, add_special_tokens=False)
    )
