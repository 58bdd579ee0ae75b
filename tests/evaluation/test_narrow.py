"""The documents that hold each word and token, against plain counting."""

import re
from collections import Counter

import numpy as np
import pytest

import toksmith
from support.project import simple
from support.texts import STEP, as_array, sentences, source_code
from support.training import recipe_of
from toksmith.arrays import as_arrow
from toksmith.kernels.holders import documents_in
from toksmith.tokenizer.custom_steps import load_step
from toksmith.training.pipeline import counting_components
from toksmith.words import combining, counting
from toksmith.words.counts import Documents

GENERATED = "".join(f"#define QZXJKW_{n} (VBNMQP << {n % 7})\n" for n in range(45_000))  # 1.6 MB.


def rows_of(here, fault):
    return {int(row["id"]): row for row in here.table("weak_tokens.csv") if row["fault"] == fault}


@pytest.mark.parametrize("by_the_library", [False, True])
def test_a_document_counts_a_word_up_to_the_cap_across_pieces_and_batches(by_the_library):
    pieces, hashes = sentences(60, words=40), np.repeat(np.arange(1, 21, dtype=np.uint32), 3)
    pieces = [piece.replace("e", "") for piece in pieces]
    batches = [Documents(as_array(pieces[n : n + 7]), hashes[n : n + 7]) for n in range(0, 60, 7)]
    split = counting_components(recipe_of(vocab_size=300, pattern="whitespace"))
    custom = load_step("pre_tokenizer", "Step", STEP) if by_the_library else None
    (((words, counts), holders),) = counting.count(batches, **split, custom=custom, cap=2)

    documents = [Counter(" ".join(pieces[n : n + 3]).split()) for n in range(0, 60, 3)]
    for word, count, held in zip(
        as_arrow(words).to_pylist(), counts, documents_in(holders), strict=True
    ):
        times = [one[word.decode()] for one in documents if word.decode() in one]
        assert (count, held) == (sum(min(n, 2) for n in times), min(len(times), 5))
    assert words.rows == len(set().union(*documents)) and counts.max() == 40


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"model": "optimal"},
        {"model": "superbpe"},
        {"model": "wordpiece"},
        {"backend": "sentencepiece"},
    ],
)
def test_narrow_tokens_are_those_of_the_encoded_documents(here, monkeypatch, keys):
    monkeypatch.setattr(counting, "MOST_WORDS", 50)
    monkeypatch.setattr(combining, "PART_BYTES", 20_000)
    documents = list(dict.fromkeys(source_code()))[:200]
    here.write("data/a.bin", documents[:120])
    here.write("data/b.bin", documents[120:])
    config = simple(vocab_size=1500, **keys) | {
        "holdout": 0,
        "datasets": {"all": {"proportions": {"main": 2}}},
    }
    here.run(config | {"evaluation": {"texts": {"test": "data/b.bin"}}})
    tokenizer = toksmith.load(here.tokenizer("t"))
    held = Counter(number for ids in tokenizer.batch_encode(documents) for number in set(ids))
    learned = [n for n, text in enumerate(tokenizer.engine.spellings) if len(text) > 1]
    expected = {n: held[n] for n in learned if held[n] < 5 and n != tokenizer.unk_id}

    found = rows_of(here, "narrow_tokens")
    assert {n: int(row["documents"]) for n, row in found.items()} == expected != {}
    assert here.metrics()["t", "test", "narrow_tokens"]["value"] == len(expected)
    for number, row in found.items():
        text = tokenizer.decode([number]).removeprefix("##").strip().strip("\ufffd")
        assert (text in row["example"]) if expected[number] else not row["example"]


def test_one_generated_file_is_one_document_and_buys_no_tokens_past_the_cap(here):
    here.write("data/a.bin", [*sentences(3000), GENERATED])
    config = simple(vocab_size=500) | {"holdout": 0.1}
    here.run(config)
    bought = [row for row in rows_of(here, "narrow_tokens").values() if "QZX" in row["token"]]
    assert "1" in {row["documents"] for row in bought} <= {"0", "1"}

    config["tokenizers"]["t"]["max_count_per_document"] = 8
    here.run(config)
    assert not any("QZ" in token for token in toksmith.load(here.tokenizer("t")).engine.tokens)


def test_borders_the_longest_tokens_and_scripts(here):
    here.write(
        "data/a.bin",
        [f"{line}\n+--------+" for line in sentences(300) + sentences(300, 1, "greek")],
    )
    here.run(simple(vocab_size=600) | {"holdout": 0.1})
    engine = toksmith.load(here.tokenizer("t")).engine
    texts = [spelling.decode(errors="ignore") for spelling in engine.spellings[256:]]
    borders = {n for n, text in enumerate(texts, 256) if re.search(r"[-+]{8}", text)}
    assert set(rows_of(here, "border_tokens")) == borders != set()
    longest = max(map(len, engine.spellings))
    assert len(engine.spellings[next(iter(rows_of(here, "longest_token")))]) == longest
    scripts = {row["script"]: int(row["tokens"]) for row in here.table("scripts.csv")}
    assert scripts["Greek"] == sum(bool(re.search("[α-ω]", text)) for text in texts)
    assert sum(scripts.values()) == len(texts)
