import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Regex, Tokenizer, models, pre_tokenizers, trainers

from support.texts import source_code, texts
from support.training import huggingface, native, spec_of, task_of
from toksmith import resources as memory
from toksmith.errors import ToksmithError
from toksmith.recipe.patterns import PATTERNS
from toksmith.training.task import CountTable
from toksmith.words.counts import HeldWords, WordCounts


def by_the_bare_library(documents, pattern, size, min_frequency=0, length=None, specials=()):
    tokenizer = Tokenizer(models.BPE())
    bytes_ = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Split(Regex(pattern), "isolated"), bytes_]
    )
    trainer = trainers.BpeTrainer(
        vocab_size=size,
        min_frequency=min_frequency,
        special_tokens=list(specials),
        initial_alphabet=bytes_.alphabet(),
        show_progress=False,
        **({"max_token_length": length + 1} if length else {}),
    )
    tokenizer.train_from_iterator(documents, trainer)
    model = json.loads(tokenizer.to_str())["model"]
    return model["vocab"], model["merges"]


def by_us(backend, documents, **keys):
    task = task_of(documents, **keys)
    specs = [spec_of(task, found) for found in backend.train(task)]
    return [
        (spec["model"]["vocab"], list(map(list, spec["model"].get("merges", ())))) for spec in specs
    ]


@pytest.mark.parametrize("pattern", ["gpt2", "llama3", "qwen2", "o200k", r"\w+"])
@given(
    texts,
    st.integers(0, 3),
    st.none() | st.integers(2, 6),
    st.sampled_from([[], ["<|a|>", "[B 1]"]]),
)
def test_native_bpe_is_the_librarys(pattern, documents, min_frequency, length, specials):
    keys = {"min_frequency": min_frequency, "max_token_length": length, "special_tokens": specials}
    named = pattern if pattern in PATTERNS else {"regex": pattern}
    (ours,) = by_us(native, documents, vocab_size=320, pattern=named, **keys)
    assert ours == by_the_bare_library(
        documents, PATTERNS.get(pattern, pattern), 320, min_frequency, length, specials
    )


@pytest.mark.parametrize("backend", [native, huggingface])
def test_each_size_of_a_list_is_the_librarys_on_real_text(backend):
    ours = by_us(backend, source_code(), vocab_size=[500, 3000], max_token_length=8)
    assert ours == [
        by_the_bare_library(source_code(), PATTERNS["o200k"], n, length=8) for n in (500, 3000)
    ]
    assert max(map(len, ours[1][0])) == 8


@pytest.mark.parametrize(
    "keys",
    [
        {"preset": "bert-wordpiece"},
        {"preset": "word-bpe", "max_token_length": 3},
        {"preset": "seq2seq-bpe", "max_alphabet": 6},
        {"preset": "lm-word"},
        {"continuing_prefix": "##", "max_token_length": 4},
        {"byte_level": False, "special_tokens": ["<s>"]},
        {"model": "wordlevel", "byte_level": True, "min_frequency": 2},
    ],
)
@given(texts)
def test_native_and_huggingface_agree_on_other_models(keys, documents):
    assert by_us(native, documents, vocab_size=500, **keys) == by_us(
        huggingface, documents, vocab_size=500, **keys
    )


@pytest.mark.parametrize("backend", [native, huggingface])
def test_no_learned_token_spells_a_special_one(backend):
    task = task_of(["a<s>b <s>"] * 9, vocab_size=300, pattern="none", special_tokens=["<s>"])
    assert not any("<s>" in token for token in backend.train(task)[0].tokens)


@pytest.mark.parametrize("backend", [native, huggingface])
def test_one_long_word_is_cut_to_a_bound(backend):
    (vocabulary,) = backend.train(task_of(["a" * 300_000], vocab_size=400))
    assert max(map(len, vocabulary.tokens)) == 1024


def test_uses_are_the_counts_in_the_encoded_training_text():
    task = task_of(source_code(), vocab_size=[600, 900])
    small = native.train(task)[0]
    library = Tokenizer.from_str(json.dumps(spec_of(task, small)))
    ids = [number for found in library.encode_batch(source_code()) for number in found.ids]
    assert small.uses == np.bincount(ids, minlength=600).tolist()


def test_counts_that_would_wrap_are_refused_by_huggingface_and_right_natively():
    task = task_of([], vocab_size=258)
    task.words = WordCounts.from_dict({b"ab": 2**32 + 1, b"cd": 2**31 - 1})
    task.word_tables = [CountTable("", lambda: HeldWords(task.words, task.words.counts))]
    with pytest.raises(ToksmithError, match="backend: native"):
        huggingface.train(task)
    assert native.train(task)[0].merges == [("a", "b"), ("c", "d")]


def test_training_that_cannot_fit_is_refused_with_a_remedy(monkeypatch):
    task = task_of(source_code(), vocab_size=300)
    monkeypatch.setattr(memory, "memory_limit", lambda: 1000)
    with pytest.raises(ToksmithError, match=r"needs about .*word_budget"):
        native.train(task)
