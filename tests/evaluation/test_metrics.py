import json
import math
import re
from collections import Counter
from functools import partial

import numpy as np
import pytest
import tokenization_scorer
import tokenizers

import toksmith
from support.project import simple
from support.texts import sentences, source_code
from toksmith.errors import ToksmithError
from toksmith.evaluation.distribution import distribution_metrics
from toksmith.evaluation.gates import Gate, misses
from toksmith.evaluation.measurement import Row
from toksmith.evaluation.table import interval


def test_renyi_efficiency_of_the_published_example():
    counts = Counter(["pick", "@@ed", "pick", "@@l", "@@ed", "pick", "@@les"])
    found = distribution_metrics(np.array([0, *counts.values()]))["renyi_efficiency"]
    assert found == pytest.approx(0.8265064834, abs=1e-10)


@pytest.mark.parametrize(
    "keys", [{}, {"preset": "bert-wordpiece"}, {"preset": "lm-unigram"}, {"preset": "smiles-bpe"}]
)
def test_every_figure_equals_a_plain_computation(here, keys):
    documents = [*source_code()[1:200:2], "no\xa0break ﬁ 世界", "self", "a▁b"]
    here.write("data/a.bin", source_code()[:200:2])
    here.write("test.bin", documents)
    here.run(
        simple(vocab_size=700, **keys)
        | {"holdout": 0, "evaluation": {"texts": {"test": "test.bin"}}}
    )
    tokenizer = toksmith.load(here.tokenizer("t"))
    rows = tokenizer.batch_encode(documents)
    ids, text = [number for row in rows for number in row], "\n".join(documents)
    size = sum(len(document.encode()) for document in documents)
    lead = "" if keys.get("preset") == "lm-unigram" else " "
    words = [tokenizer.encode(lead + word) for word in re.findall(r"[^\W\d_]+", text)]
    training = tokenizer.batch_encode(source_code()[:200:2])
    expected = {
        "tokens": len(ids),
        "bytes_per_token": size / len(ids),
        "chars_per_token": sum(map(len, documents)) / len(ids),
        "median_length": np.median(list(map(len, rows))),
        "p99_length": np.percentile(list(map(len, rows)), 99),
        "fertility": len(ids) / len(text.split()),
        "whole_words": np.mean([len(word) == 1 and word != [tokenizer.unk_id] for word in words]),
        "renyi_efficiency": tokenization_scorer.score(
            [list(map(str, ids))], metric="renyi", power=2.5
        ),
        "entropy": -sum(n / len(ids) * math.log2(n / len(ids)) for n in Counter(ids).values()),
        "vocabulary_used": len(set(ids)) / 700,
        "round_trip": np.mean(
            [tokenizer.decode(row) == d for row, d in zip(rows, documents, strict=True)]
        ),
        "unknown_rate": ids.count(tokenizer.unk_id) / len(ids),
        "byte_fallback_rate": sum(map(partial(is_fallback, tokenizer), ids)) / len(ids),
        "bits_per_byte": ngram_bits(training, rows, 700, 2) / size,
        "trigram_bits_per_byte": ngram_bits(training, rows, 700, 3) / size,
    }
    assert expected["byte_fallback_rate"] or expected["unknown_rate"]
    found = {metric: here.metrics()["t", "test", metric]["value"] for metric in expected}
    assert found == pytest.approx(expected, rel=1e-5)
    used = Counter(number for row in training for number in row)
    absent = {
        int(row["id"]) for row in here.table("weak_tokens.csv") if row["fault"] == "absent_tokens"
    }
    assert (
        absent.isdisjoint(used)
        and len(absent) == here.metrics()["t", "test", "absent_tokens"]["value"]
    )


def is_fallback(tokenizer, number):
    token = tokenizer.id_to_token(number)
    is_half_a_character = len(token) == 1 and tokenizer.decode([number]) == "\ufffd"
    return is_half_a_character or bool(re.fullmatch("<0x..>", token))


def ngram_bits(training, rows, size, order):
    def grams(rows):
        padded = ([None] * (order - 1) + row for row in rows)
        return [tuple(row[n : n + order]) for row in padded for n in range(len(row) - order + 1)]

    counts = {order: Counter(grams(training))}
    for lower in range(order - 1, 0, -1):
        counts[lower] = Counter(gram[1:] for gram in counts[lower + 1])
    totals, kinds = Counter(), Counter()
    for gram, count in (pair for level in counts.values() for pair in level.items()):
        totals[gram[:-1]] += count
        kinds[gram[:-1]] += 1

    def chance(gram):
        seen, context = counts[len(gram)][gram], gram[:-1]
        if not context:
            return (seen + 1) / (totals[()] + size)
        if not totals[context]:
            return chance(gram[1:])
        return (max(seen - 0.75, 0) + 0.75 * kinds[context] * chance(gram[1:])) / totals[context]

    return -sum(math.log2(chance(gram)) for gram in grams(rows))


@pytest.fixture
def compared(here):
    here.write("data/a.bin", sentences(2000))
    for script in ("latin", "greek", "han"):
        here.write(f"parallel/{script}.txt", "\n".join(sentences(40, 5, script)))
    evaluation = {"parallel": {"path": "parallel", "reference": "latin"}}
    return simple(vocab_size=[500, 510]) | {"holdout": 0.1, "evaluation": evaluation}


def test_parity_gini_and_paired_intervals(here, compared):
    here.run(compared)
    metrics = here.metrics()
    counts = [metrics["t-500", script, "tokens"]["value"] for script in ("latin", "greek", "han")]
    assert metrics["t-500", "greek", "parity"]["value"] == counts[1] / counts[0]
    spread = sum(abs(a - b) for a in counts for b in counts)
    assert metrics["t-500", "parallel", "gini"]["value"] == pytest.approx(
        spread / (2 * 3 * sum(counts))
    )
    assert ("t-500", "greek", "fertility") in metrics and (
        "t-500",
        "han",
        "fertility",
    ) not in metrics
    small, large = (metrics[name, "main", "tokens"] for name in ("t-500", "t-510"))
    assert large["low"] < small["value"] < large["high"], "apart, the two cannot be told from noise"
    assert metrics["t-510", "main", "relative_tokens"]["high"] < 1, "paired, they can"


def test_an_interval_holds_95_percent_of_the_draws():
    assert interval(np.append(7, np.arange(1000.0))) == (7, 25, 974)
    assert interval(np.array([7.0])) == (7, None, None)


def test_the_interval_of_a_total_is_that_of_the_normal_approximation(here):
    lengths = np.random.default_rng(0).integers(1, 60, 250)
    here.write("data/a.bin", sentences(200))
    here.write("test.bin", ["\x01" * length for length in lengths])  # A token for each byte.
    here.run(simple() | {"evaluation": {"texts": {"test": "test.bin"}}})
    row = here.metrics()["t", "test", "tokens"]
    assert row["value"] == lengths.sum()
    assert row["high"] - row["low"] == pytest.approx(2 * 1.96 * lengths.std() * 250**0.5, rel=0.08)


@pytest.mark.parametrize(
    ("bounds", "message"),
    [
        ({"min": 10, "max": 10}, None),
        ({"min": 10.5}, "tokens of t on a is 10, below the min of 10.5"),
        ({"max": 9.5}, "tokens of t on a is 10, above the max of 9.5"),
        (
            {"min": 0.6, "relative": True},
            "tokens of t on a is 0.5 times base's, below the min of 0.6",
        ),
        ({"min": 0, "texts": ["b"]}, "tokens of t was not measured on b"),
        ({"min": 0, "metric": "gini"}, "gini of t was not measured on any text"),
    ],
)
def test_gates(bounds, message):
    rows = [Row("t", "a", "tokens", 10), Row("base", "a", "tokens", 20)]
    usual = {"metric": "tokens", "min": None, "max": None, "relative": False, "texts": []}
    gate = Gate(**usual | bounds, tokenizers=["t"])
    assert list(misses(gate, rows, "base", "t")) == ([message] if message else [])


def test_parallel_files_that_do_not_line_up(here, compared):
    here.write("parallel/greek.txt", "one line")
    with pytest.raises(
        ToksmithError, match=r"does not line up with .*greek.txt: they have 40 and 1 sentences"
    ):
        here.run(compared)


def test_a_missed_requirement_names_the_figure_and_keeps_the_results(here, compared):
    met = {"metric": "round_trip", "min": 1}
    missed = {
        "metric": "tokens",
        "max": 0.5,
        "relative": True,
        "tokenizers": "t-510",
        "texts": "main",
    }
    compared["evaluation"]["require"] = [met, missed]
    with pytest.raises(
        ToksmithError,
        match=r"met:\n  tokens of t-510 on main is 0.9\d+ times t-500's, above the max of 0.5$",
    ):
        here.run(compared)
    assert (here.results / "report.html").exists()
    compared["evaluation"]["require"] = [met]
    assert here.run(compared) == [("report", "metrics")]


def test_references_alone_with_faults_and_formula_names(here):
    vocab = {
        character: n
        for n, character in enumerate(sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet()))
    }
    vocab |= {"ab": 256, "abc": 257, "ä¸": 258, "12345": 259}
    faulty = tokenizers.Tokenizer(tokenizers.models.BPE(vocab, [("a", "b"), ("ä", "¸")]))
    faulty.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    faulty.enable_truncation(2)
    faulty.save("faulty.json")
    pieces = [{"value": value, "score": -1.0} for value in (*map(chr, range(128)), "abc")]
    here.write(
        "geex.json",
        json.dumps({"version": "2.0", "special_tokens": [], "processors": [], "vocab": pieces}),
    )
    here.write("a.txt", "abcabc")
    here.run(
        {
            "evaluation": {
                "texts": {"=cmd()": "a.txt"},
                "references": {"f": "faulty.json", "g": "geex.json"},
            }
        }
    )
    found = {key[::2]: row["value"] for key, row in here.metrics().items()}
    assert (found["f", "tokens"], found["g", "tokens"], found["g", "round_trip"]) == (4, 2, 1)
    assert [found["f", m] for m in ("unreachable_tokens", "partial_utf8_tokens", "max_digits")] == [
        2,
        1,
        5,
    ]
    assert {row["text"] for row in here.table("metrics.csv")} == {"'=cmd()"}
