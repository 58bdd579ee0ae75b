import json
import re

import numpy as np
import pytest
import tokenizers
from tokenizers import models, pre_tokenizers, trainers

import toksmith
from support import twins
from support.project import simple
from support.texts import molecules, sentences, source_code
from support.training import count, huggingface, native, stock, task_of, tokens_in
from toksmith import process
from toksmith.evaluation.table import gini
from toksmith.recipe.patterns import PATTERNS
from toksmith.words.byte_alphabet import to_bytes


def test_superword_is_plain_bpe_and_then_the_twins_merges_on_spans():
    documents, keys = sentences(40), {"transition": 0.9, "max_words": 2}
    task = task_of(documents, model="superbpe", vocab_size=340, superword=keys)
    first = stock(task_of(documents, vocab_size=306))
    first.pre_tokenizer = stock(task).pre_tokenizer
    words = [
        ([token.id for token in first.model.tokenize(word)], 1)
        for document in documents
        for word, _ in first.pre_tokenizer.pre_tokenize_str(document)
    ]
    expected = [to_bytes(first.id_to_token(number)) for number in range(306)]
    twins.learn([words], expected, 34, lambda token: len(token.split()) <= 2)
    assert list(map(to_bytes, native.train(task)[0].tokens)) == expected


def test_superword_saves_tokens_and_keeps_digit_groups():
    train, test = source_code()[::2], source_code()[1::2]
    superword = stock(task_of(train, model="superbpe", vocab_size=2000))
    assert tokens_in(superword, test) < 0.95 * tokens_in(
        stock(task_of(train, vocab_size=2000)), test
    )
    assert all(re.fullmatch(r"[0-9]{1,3}|[^0-9]*", token) for token in superword.get_vocab())


@pytest.mark.parametrize("balance", [{}, {"global_merges": 50, "window": 20, "alpha": 1.5}])
def test_parity_has_the_librarys_merges_and_is_far_more_even_than_plain_bpe(balance):
    sizes = {"latin": 3000, "greek": 300, "hindi": 300}
    corpora = {script: sentences(size, 0, script) for script, size in sizes.items()}
    judges, unseen = ({script: sentences(300, seed, script) for script in sizes} for seed in (1, 2))
    task = task_of(
        corpora,
        model="parity-bpe",
        pattern="gpt2",
        vocab_size=900,
        balance={"path": "x", **balance},
    )
    task.balancing = {script: count(task.recipe, lines) for script, lines in judges.items()}
    library = tokenizers.Tokenizer(models.BPE())
    library.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    options = (
        {"variant": "window", "window_size": 20, "alpha": 1.5, "global_merges": 50}
        if balance
        else {}
    )
    trainer = trainers.ParityBpeTrainer(
        num_merges=644,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
        **options,
    )
    trainer.train_from_iterator(
        library, list(corpora.values()), dev_iterators=list(judges.values())
    )
    plain = stock(task_of(corpora, pattern="gpt2", vocab_size=900))
    fair = stock(task)
    assert (
        json.loads(fair.to_str())["model"]["merges"]
        == json.loads(library.to_str())["model"]["merges"]
    )
    ours, unbalanced = (
        gini(np.array([tokens_in(tokenizer, lines) for lines in unseen.values()]))
        for tokenizer in (fair, plain)
    )
    assert ours < (0.5 if balance else 0.3) * unbalanced  # The window holds back the neediest.


@pytest.mark.parametrize("keys", [{}, {"byte_level": False}])
def test_unigram_beats_the_librarys_and_ignores_order_and_threads(keys, monkeypatch):
    train, test = source_code()[::2], source_code()[1::2]
    task = task_of(train, model="unigram", vocab_size=1000, **keys)
    ours = stock(task)
    theirs = stock(
        task_of(train, model="unigram", vocab_size=1000, backend="huggingface", **keys), huggingface
    )
    assert tokens_in(ours, test) <= tokens_in(theirs, test)
    again = task_of(train[::-1], model="unigram", vocab_size=1000, **keys)
    monkeypatch.setattr(process, "_limit", 3)
    assert stock(again).to_str() == ours.to_str()


def test_atom_bpe_never_splits_a_seen_atom_and_drops_nothing():
    tokenizer = stock(task_of(molecules(500), preset="smiles-atom-bpe", vocab_size=500))
    for molecule in molecules(200, seed=1):
        boundaries = {atom.end() for atom in re.finditer(PATTERNS["smiles"], molecule)}
        assert {end for _, end in tokenizer.encode(molecule).offsets} <= boundaries
    assert tokens_in(tokenizer, ["CCc1ccccc1Cl"]) < 5
    assert tokenizer.decode(tokenizer.encode("C[99Tc+7]Cl").ids) == "C[99Tc+7]Cl"


def test_atoms_are_one_token_each_and_the_metric_counts_the_rest(here):
    here.write("train.smi", "\n".join(molecules(300)))
    here.write("test.smi", "CCl[Xe]\nBr[nH]\n")
    config = simple("train.smi", preset="smiles-atoms", vocab_size=None)
    here.run(config | {"evaluation": {"texts": {"test": "test.smi"}}})
    tokens = toksmith.load(here.tokenizer("t")).tokenize("Cl[Cl-]Sc[Xe]")
    assert [token.text for token in tokens] == ["Cl", "[Cl-]", "S", "c", "[", "X", "e", "]"]
    assert here.metrics()["t", "test", "split_atoms"]["value"] == 1 / 5


def test_a_run_of_one_letter_gives_unigram_no_endless_piece():
    tokenizer = toksmith.train(["a" * 100_000, *sentences(300)], model="unigram", vocab_size=400)
    assert max(map(len, tokenizer.engine.tokens)) == 128
