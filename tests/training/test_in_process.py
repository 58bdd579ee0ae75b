"""`toksmith.train`."""

import json

import pytest

import toksmith
from support.project import ROOT, TO_EXPORT
from support.texts import molecules, sentences, source_code
from support.tools import new_environment
from toksmith import in_process
from toksmith.errors import ToksmithError

FROM_DATASETS = """
import datasets, json, sys, toksmith
texts = json.load(sys.stdin)
table = datasets.Dataset.from_dict({"id": range(len(texts)), "body": texts})
try:
    toksmith.train(table, vocab_size=300)
except toksmith.ToksmithError as error:
    print(error)
expected = toksmith.train(texts, vocab_size=300).identity
for dataset in (table, table.to_iterable_dataset()):
    print(toksmith.train(dataset, field="body", vocab_size=300).identity == expected)
"""


@pytest.mark.parametrize(
    "recipe",
    [
        {"special_tokens": ["<s>"]},
        {"model": "unigram"},
        {"preset": "bert-wordpiece"},
        {"preset": "sp-code-bpe"},
        {"model": "superbpe"},
        {"word_budget": 20_000},
    ],
)
def test_it_gives_the_workflows_file(here, monkeypatch, recipe):
    texts, recipe = [*source_code()[:120], *sentences(500)], recipe | {"vocab_size": 700}
    here.write("data/a.bin", texts)
    here.run({"corpora": {"a": "data"}, "tokenizers": {"t": recipe}, "holdout": 0}, TO_EXPORT)
    monkeypatch.setattr(in_process, "SHARD_CHARACTERS", 50_000)
    monkeypatch.setattr(in_process, "_BATCH_CHARACTERS", 20_000)
    toksmith.train(iter(texts), **recipe).save(here.folder / "saved")
    ours, theirs = (f / "tokenizer.json" for f in (here.folder / "saved", here.tokenizer("t")))
    assert ours.read_bytes() == theirs.read_bytes()


def test_batches_and_records_are_the_same_texts():
    texts = molecules(300)
    shapes = (texts, [texts[:100], texts[100:]], ({"text": text} for text in texts))
    first, *others = (toksmith.train(shape, vocab_size=300).identity for shape in shapes)
    assert others == [first, first]


@pytest.mark.parametrize(
    ("texts", "recipe", "message"),
    [
        ([], {}, "no text to train on"),
        ("one text", {}, "list"),
        (["a", None], {}, "position 1"),
        ({"train": ["a"]}, {}, r"dataset\['train'\]"),
        (["a"], {"vocab_size": [300, 400]}, "and the workflow"),
        (["a"], {"patern": "gpt2"}, "pattern"),
    ],
)
def test_mistakes_are_named(texts, recipe, message):
    with pytest.raises(ToksmithError, match=message):
        toksmith.train(texts, **{"vocab_size": 300} | recipe)


@pytest.mark.slow
def test_a_dataset_is_read_by_its_column(project):
    python = new_environment(project.folder / "env", ROOT, "datasets")
    texts = sentences(2500)
    said = project.call([python, "-c", FROM_DATASETS], input=json.dumps(texts)).stdout.splitlines()
    assert "one of id, body" in said[0] and said[1:] == ["True", "True"]
