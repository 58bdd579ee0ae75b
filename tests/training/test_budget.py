"""Which words training sees: `min_word_count`, `word_budget`, and tables added up in parts."""

import json
import os
import random
import re
from collections import Counter

import numpy as np
import pytest

import toksmith
from support.project import TO_EXPORT, simple
from support.texts import sentences, source_code
from toksmith import resources
from toksmith.config.loading import validate
from toksmith.errors import ToksmithError
from toksmith.runtime.workspace import Workspace
from toksmith.stages import combine
from toksmith.stages.memory import memory_of
from toksmith.stages.planning import plan
from toksmith.words import combining
from toksmith.words.budget import WordRules, threshold_for
from toksmith.words.counts import HeldWords, WordCounts


def long_tail(count, seed=0):
    """Unspaced clauses, nearly all of which occur once."""
    rng, han = random.Random(seed), [chr(0x4E00 + rank) for rank in range(300)]
    weights = [1 / (rank + 1) for rank in range(len(han))]
    return [
        "，".join("".join(rng.choices(han, weights, k=8)) for _ in range(10)) for _ in range(count)
    ]


def model_of(here):
    return json.loads((here.tokenizer("t") / "tokenizer.json").read_text())["model"]


@pytest.mark.parametrize("backend", ["native", "huggingface"])
def test_words_below_min_word_count_are_not_learned_from(backend):
    texts = ["aa"] * 3 + ["bb"] * 2 + ["cc"]
    for least, size in ((1, 259), (2, 258), (3, 257)):
        with pytest.raises(ToksmithError, match=f"can fill a `vocab_size` of {size},"):
            toksmith.train(texts, vocab_size=300, min_word_count=least, backend=backend)


@pytest.mark.parametrize("budget", ["unlimited", 60_000])
def test_neither_shards_nor_ranges_nor_threads_change_the_model(here, monkeypatch, budget):
    texts = [*long_tail(1500), *source_code()[:100]]
    config = simple(vocab_size=900, word_budget=budget) | {"holdout": 0}
    here.write("data/all.bin", texts)
    here.run(config, TO_EXPORT)
    in_one = model_of(here)
    for number in range(5):
        here.write(f"parts/{number}/a.bin", texts[number::5])
    config["corpora"] = {f"c{number}": f"parts/{number}" for number in range(5)}
    monkeypatch.setattr(combine, "OWN_JOB_BYTES", 0)
    monkeypatch.setattr(combine, "_RANGE_BYTES", 200_000)
    monkeypatch.setattr(combining, "PART_BYTES", 30_000)
    built = Counter(stage for stage, _ in here.run(config, TO_EXPORT, threads=3))
    assert built["combine"] >= 4 and built["count"] == 5
    assert model_of(here) == in_one


def test_the_manifest_and_summary_say_how_much_was_kept(project):
    project.write("data/a.bin", long_tail(1500))
    said = project.snakemake(simple(word_budget=50_000)).output
    (note,) = json.loads((project.tokenizer("t") / "manifest.json").read_text())["notes"]
    assert re.match(r"`word_budget` kept 1\d\.\d% of 0\.4 MB of distinct words", note)
    assert note in " ".join(said.split())


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"model": "unigram"},
        {"model": "wordpiece"},
        {"backend": "huggingface"},
        {"backend": "sentencepiece"},
    ],
)
def test_an_eighth_of_the_words_compresses_about_as_well(keys):
    texts, unseen = long_tail(6000), long_tail(500, seed=1)
    exact, sampled = (
        toksmith.train(texts, vocab_size=700, word_budget=budget, **keys)
        for budget in ("unlimited", 190_000)
    )
    tokens = [sum(map(len, one.batch_encode(unseen))) for one in (exact, sampled)]
    assert not sampled.matches(exact.identity)
    assert tokens[1] == pytest.approx(tokens[0], rel=0.01)


def test_sampling_keeps_the_total_count_of_rare_words_and_each_count_of_common_ones(tmp_path):
    counts = {b"w%d" % number: 1 + 2000 // (number + 1) for number in range(50_000)}
    combining.write_tables(
        [HeldWords(WordCounts.from_dict(counts), np.ones(len(counts), np.int64))],
        [table := tmp_path / "table.arrow"],
    )
    found = combining.combine_files([table], (0, 1), WordRules(1, 40_000, False), tmp_path)
    threshold = threshold_for([found], 40_000)
    kept = combining.read_part(tmp_path / "words.arrow", 0, threshold).table
    assert threshold > 5 and len(kept.words.flat) + kept.words.rows <= 40_000
    assert kept.counts.sum() == pytest.approx(sum(counts.values()), rel=0.03)
    common = sorted(count for count in counts.values() if count > threshold)
    assert sorted(kept.counts[kept.counts > threshold]) == common


def test_characters_of_words_that_were_not_kept_are_in_the_alphabet():
    rare = [f"{chr(0x5E00 + number)}" for number in range(200)]
    tokenizer = toksmith.train(
        [*sentences(3000), *rare], vocab_size=600, byte_level=False, word_budget=3000
    )
    assert all(tokenizer.token_to_id(character) is not None for character in rare)


def test_no_job_of_a_terabyte_asks_for_over_four_gigabytes(here):
    for number in range(10):
        os.truncate(here.write(f"data/{number}.jsonl", ""), 10**11)
    config = simple(vocab_size=32768) | {"encode": {"e": {"tokenizer": "t"}}}
    jobs = plan(validate(config)).plan.jobs
    assert Counter(job.id.stage for job in jobs)["combine"] == 64
    assert max(job.resources.memory(job.resources.threads) for job in jobs) <= 4000


def test_a_job_asks_for_less_once_the_words_are_counted(here, monkeypatch):
    monkeypatch.setattr(resources, "LEAST_MB", 0)
    here.write("data/a.bin", sentences(200) * 300)
    config = simple() | {"evaluation": {"bound": True}}
    planned, workspace = plan(validate(config)).plan, Workspace.of_results("results")
    jobs = [job for job in planned.jobs if job.id.stage in ("evaluate", "bound")]
    before = [memory_of(job, 1, planned, workspace) for job in jobs]
    here.run(config, until=TO_EXPORT)
    after = [memory_of(job, 1, planned, workspace) for job in jobs]
    assert before[0] > 3000 and after[0] < 400
    assert after[1] < before[1]
