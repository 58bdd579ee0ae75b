"""No evaluation text that counts was trained on, and the report's excerpts can be left out."""

import base64
import gzip
import re

import pytest

from support.project import TO_SHARDS, simple
from support.reading import jsonl
from support.texts import sentences

TRAINING_TEXTS = sentences(400)
UNSEEN_TEXTS = sentences(100, seed=1)
TWO_TOKENIZERS = {"tokenizers": {"t": {"vocab_size": 300}, "large": {"vocab_size": 500}}}


def read_overlaps(project, tokenizer="t"):
    return {
        text: row["value"]
        for (name, text, metric), row in project.metrics().items()
        if (name, metric) == (tokenizer, "train_overlap")
    }


def read_report_data(project):
    """Return the text of every data block in report.html."""
    page = (project.results / "report.html").read_text(encoding="utf-8")
    blocks = re.findall(r'<script type="text/plain" id="[\w-]+">([^<]*)<', page)
    return "\n".join(gzip.decompress(base64.b64decode(block)).decode() for block in blocks)


def assert_holdouts_are_unseen(project, datasets):
    held_out = project.documents("heldout")
    trained = [text for name in datasets for text in project.documents(f"datasets/{name}")]
    assert held_out and not any(piece in text for piece in held_out for text in trained)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("document_count", [1, 2, 12])
def test_fallback_holdout_applies_to_copies_in_other_corpora(here, document_count, seed):
    small = ["\n".join(sentences(40, seed=index + 10)) for index in range(document_count)]
    here.write("small.jsonl", jsonl(small))
    here.write("large.jsonl", jsonl([*TRAINING_TEXTS, *small]))
    config = simple(dataset="both") | {
        "corpora": {"small": "small.jsonl", "large": "large.jsonl"},
        "datasets": {"both": {}, "large": {"proportions": {"large": 2}}},
        "seed": seed,
    }
    here.run(config, TO_SHARDS)
    assert (here.results / "heldout/small.arrow").exists()
    assert_holdouts_are_unseen(here, config["datasets"])


@pytest.mark.parametrize("seed", range(6))
def test_document_that_the_fallback_trains_on_is_evaluated_nowhere(here, seed):
    small = ["\n".join(sentences(40, seed=10)), *sentences(2, seed=11)]
    here.write("small.jsonl", jsonl(small))
    here.write("large.jsonl", jsonl([*TRAINING_TEXTS, *small]))
    corpora = {"small": "small.jsonl", "large": "large.jsonl"}
    here.run(simple() | {"corpora": corpora, "holdout": 0.5, "seed": seed}, TO_SHARDS)
    assert_holdouts_are_unseen(here, ["all"])


def test_overlap_is_measured_whatever_the_division_into_documents(here):
    here.write("data/a.jsonl", jsonl(TRAINING_TEXTS))
    licence = "\n".join(f"# Line {index} of a licence." for index in range(5))
    here.write("data/licensed.txt", "\n".join([licence, *sentences(20, seed=2)]))
    here.write("copy.txt", "\r\n".join(TRAINING_TEXTS))
    mixed = [*TRAINING_TEXTS[:5], *UNSEEN_TEXTS]
    here.write("mixed.jsonl", jsonl(mixed))
    here.write("unseen.txt", "\n".join([licence, *UNSEEN_TEXTS]))
    here.write("parallel/en.txt", "\n".join(sentences(20, seed=2)))
    here.write("parallel/el.txt", "\n".join(sentences(20, script="greek")))
    config = simple() | {"holdout": 0}
    here.run(config)
    tokenizer_json = (here.tokenizer("t") / "tokenizer.json").read_bytes()
    texts = {"copy": "copy.txt", "mixed": "mixed.jsonl", "unseen": "unseen.txt"}
    here.run(config | {"evaluation": {"texts": texts, "parallel": "parallel"}})
    fraction = len("".join(mixed[:5])) / len("".join(mixed))
    expected = {"copy": 1, "mixed": fraction, "unseen": 0, "en": 1, "el": 0}
    assert read_overlaps(here) == pytest.approx(expected)
    assert (here.tokenizer("t") / "tokenizer.json").read_bytes() == tokenizer_json
    unseen_density = here.metrics()["t", "unseen", "bytes_per_token"]["value"]
    assert float(here.table("summary.csv")[0]["bytes_per_token"]) == pytest.approx(unseen_density)
    assert '"trained_texts":["copy","mixed","en"]' in read_report_data(here)


def test_nothing_is_recommended_on_training_text_alone(here):
    here.write("data/a.jsonl", jsonl(TRAINING_TEXTS))
    config = simple() | TWO_TOKENIZERS | {"holdout": 0, "evaluation": {"texts": {"same": "data"}}}
    output = here.snakemake(config).stdout
    assert "no tokenizer is recommended" in output and "same (100.0%)" in output
    assert [row["chosen"] for row in here.table("summary.csv")] == ["False", "False"]


def test_overlap_covers_the_base_entry_and_the_balancing_set(here):
    here.write("en.jsonl", jsonl(TRAINING_TEXTS))
    here.write("el.jsonl", jsonl(sentences(200, script="greek")))
    here.write("parallel/en.txt", "\n".join(UNSEEN_TEXTS))
    balanced = {"model": "parity-bpe", "balance": {"path": "parallel"}}
    here.run(
        {
            "corpora": {"en": "en.jsonl", "el": "el.jsonl"},
            "datasets": {name: {"proportions": {name: 1}} for name in ("en", "el")},
            "holdout": 0,
            "tokenizers": {
                "base": {"vocab_size": 300, "dataset": "en", **balanced},
                "extended": {"vocab_size": 320, "dataset": "el", "extend": "base"},
                "greek": {"vocab_size": 300, "dataset": "el"},
            },
            "evaluation": {"texts": {"english": "en.jsonl"}, "parallel": "parallel"},
        }
    )
    for name, fraction in (("base", 1), ("extended", 1), ("greek", 0)):
        assert read_overlaps(here, name) == {"english": fraction, "parallel/en": fraction}


def test_holdout_of_pieces_is_marked(here):
    here.write("records.jsonl", jsonl(TRAINING_TEXTS))
    here.write("divided.txt", "\n".join(sentences(300, seed=3)))
    here.write("long.txt", "\n".join(sentences(20_000, seed=4)))
    corpora = {"records": "records.jsonl", "divided": "divided.txt", "long": "long.txt"}
    here.run(simple() | {"corpora": corpora, "holdout": 0.1})
    assert read_overlaps(here) == dict.fromkeys(corpora, 0)
    assert '"trained_texts":[],"piece_texts":["divided","long"]' in read_report_data(here)


@pytest.mark.parametrize("has_excerpts", [True, False])
def test_excerpts_key_removes_all_corpus_text_from_report_and_tables(here, has_excerpts):
    # Digits are never merged, so the secret cannot enter the vocabulary.
    documents = [f"90210777 {text} 90210777" for text in TRAINING_TEXTS]
    here.write("data/a.jsonl", jsonl([*documents, "zzqq " * 200 + "zzqqzz"]))
    here.run(simple(digits=1, vocab_size=400) | {"evaluation": {"excerpts": has_excerpts}})
    weak_tokens = here.table("weak_tokens.csv")
    assert any(row["fault"] == "narrow_tokens" for row in weak_tokens)
    assert any(row["example"] for row in weak_tokens) == has_excerpts
    assert ("90210777" in read_report_data(here)) == has_excerpts
    assert ("90210777" in here.table("corpora.csv")[0]["start"]) == has_excerpts
