import math
import re

import numpy as np
import pytest

from support.project import simple
from support.texts import sentences
from toksmith.evaluation.measurement import (
    Comparison,
    Health,
    Measurement,
    TextMeasurement,
    TextOverlap,
)
from toksmith.evaluation.table import Resampled, metric_rows, standings
from toksmith.evaluation.verdict import verdict
from toksmith.figures import percent


def judged(sizes=None, misses=(), **tokenizers):
    """Each tokenizer is its tokens, bits, trigram bits and share of exact documents, with noise."""
    draw, measured, lengths = np.random.default_rng(0), {}, np.linspace(500, 1500, 200)
    for name, (*figures, exact) in tokenizers.items():
        tokens, bits, trigram = (f * lengths * draw.normal(1, 0.02, 200) for f in figures)
        sums = {"tokens": tokens, "bits": bits, "trigram_bits": trigram, "bytes": lengths}
        sums |= {"documents": np.ones(200), "exact": np.full(200, exact)}
        measured[name] = Measurement([TextMeasurement(sums, {})], Health({}, {}, [], {}, {}), [])
    sums = Resampled(
        measured, {"text": TextOverlap({}, 0)}, Comparison(0, next(iter(measured)), [], None)
    )
    ranked = standings(sums, metric_rows(sums, {}))
    sizes = sizes or dict.fromkeys(measured, 100)
    return verdict(sums, ranked, {name: ["a miss"] for name in misses}, sizes)


USUAL = (1, 1, 1, 1)


@pytest.mark.parametrize(
    ("b", "choice", "says"),
    [
        ((0.9, 0.9, 0.9, 1), "b", "Choose b: it is best on tokens and best on predicted quality"),
        ((1.1, 1.1, 1.1, 1), "a", "Choose a: it is best on tokens and best on"),
        ((0.9, 1, 1, 1), "b", "best on tokens and tied for best on"),
        ((1, 0.9, 0.9, 1), "b", "tied for best on tokens and best on"),
        ((0.9, 1.1, 1.1, 1), None, "A trade: b gives the fewest tokens, and a the best predicted"),
        ((0.9, 1.1, 0.9, 1), "b", "orders them the other way"),
        ((0.5, 0.5, 0.5, 0.9998), "a", "not decoding every text exactly: b"),
    ],
)
def test_one_is_chosen_only_if_it_is_best_or_tied_on_both(b, choice, says):
    found = judged(a=USUAL, b=b)
    assert found.choice == choice and says in " ".join([found.headline, *found.details])


def test_ties_sizes_and_gates():
    assert "are tied on tokens and on predicted quality" in judged(a=USUAL, b=USUAL).headline
    better = (0.9, 0.9, 0.9, 1)
    assert (
        "b has 200 tokens and a 100" in judged({"a": 100, "b": 200}, a=USUAL, b=better).details[1]
    )
    assert judged(misses="b", a=USUAL, b=better).choice == "a"
    for none in (judged(misses="a", a=USUAL), judged(a=(1, 1, 1, 0), b=(2, 2, 2, 0))):
        assert none.choice is None and "none is recommended" in none.headline


def test_the_terminal_and_the_tables_agree_on_geometric_means(project):
    project.write("a.bin", sentences(2000))
    project.write("b.bin", sentences(300, script="greek"))
    config = simple(vocab_size=[300, 900]) | {"corpora": {"a": "a.bin", "b": "b.bin"}}
    output, metrics = project.snakemake(config | {"holdout": 0.1}).output, project.metrics()

    def mean(metric):
        return math.sqrt(math.prod(metrics["t-900", text, metric]["value"] for text in "ab"))

    names = ("bytes_per_token", "relative_tokens", "bits_per_byte", "relative_bits")
    density, tokens, bits, relative_bits = map(mean, names)
    first = project.table("summary.csv")[0]
    assert [float(first[name]) for name in names] == pytest.approx(list(map(mean, names)))
    row = re.search(r"t-900 +bpe +900 +(.*)", output)[1].split()
    assert row[:4] == [
        f"{density:.3f}",
        f"{tokens - 1:+.1%}",
        f"{bits:.3f}",
        f"{relative_bits - 1:+.1%}",
    ]
    assert f"t-900 has {1 - tokens:.1%} fewer tokens" in output
    assert "geometric means over 2 texts" in output


def test_rounding_states_no_falsehood():
    shares = (0.25, 0.9998, 1, 0, 0.00004, 1 - 1e-9)
    assert list(map(percent, shares)) == [
        "25.0%",
        "99.98%",
        "100.0%",
        "0.0%",
        "0.004%",
        "99.9999999%",
    ]
    assert percent(-0.0003, signed=True) == "-0.03%"
