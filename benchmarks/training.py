"""Byte-level BPE beside the other trainers."""

import json
from functools import partial
from pathlib import Path

from tokenizers import models, trainers

import toksmith
from harness import COMPARISON, ROOT, Bench, Cost, Table, call, faster, peer, seconds, typical
from overheads import empty_snakefile
from peers import byte_level, documents
from toksmith.arrays import read_texts
from toksmith.recipe.patterns import PATTERNS

PEERS = ("tokenizers", "rustbpe", "ffbpe", "gigabpe", "gigatoken")
FASTEST = ("gigabpe", "gigatoken")
STAGES = ("discover", "shard", "count", "combine", "train", "export", "evaluate")
OURS, COLD = "Toksmith: count and train", "Toksmith: whole cold run"


def race(bench: Bench, corpus: str | Path) -> dict[str, Cost]:
    costs = {name: peer(name, bench.corpora / corpus) for name in PEERS}
    costs[OURS] = bench.training(corpus, pattern="gpt2")
    config = bench.config(corpus, pattern="gpt2")
    return costs | {COLD: typical(lambda: Cost(bench.run(config), bench.jobs().peak_mb))}


def race_table(races: dict[str, dict[str, Cost]]) -> Table:
    first = next(iter(races))
    rows = [
        [
            name,
            *(seconds(costs[name].seconds) for costs in races.values()),
            f"{cost.peak_mb:,.0f} MB",
        ]
        for name, cost in races[first].items()
    ]
    return [["Trainer", *races, f"Peak memory on {first}"], *rows]


def headline(bench: Bench) -> list[Table]:
    races = {corpus: race(bench, corpus) for corpus in ("code", "prose", "multilingual")}
    rows = [["Check", *COMPARISON[1:]]]
    for corpus in ("prose", "multilingual"):
        costs = races[corpus]
        best = min(PEERS, key=costs.__getitem__)
        rows.append(faster(f"Count and train, {corpus}", costs[OURS][0], best, costs[best][0], 1))
    rows.append(
        faster(
            "Whole cold run, code",
            races["code"][COLD][0],
            "tokenizers",
            races["code"]["tokenizers"][0],
            15,
        )
    )
    _chart(races["code"])
    return [race_table(races), rows]


def fastest(bench: Bench) -> list[Table]:
    rows, memory = [COMPARISON], [["Peak memory", "Toksmith", *FASTEST, "Target"]]
    floors = [["Cold run, by stage", "Snakemake", *STAGES, "The target allows"]]
    targets = {"code": (3.5, 1.5), "other": (3.5, 2), "unseen": (3.5, 2), "long_tail": (5, None)}
    for corpus, (training, whole) in targets.items():
        costs = {name: peer(name, bench.corpora / corpus) for name in FASTEST}
        best = min(costs, key=costs.__getitem__)
        ours, theirs = bench.training(corpus, pattern="gpt2"), costs[best].seconds
        config = bench.config(corpus, pattern="gpt2")
        (cold,) = typical(lambda config=config: (bench.run(config),))
        rows.append(faster(f"Count and train, {corpus}", ours.seconds, best, theirs, training))
        rows.append(faster(f"Whole cold run, {corpus}", cold, best, theirs, whole))
        stages = [seconds(bench.jobs(stage).seconds) for stage in STAGES]
        allowed = seconds(theirs / whole) if whole else ""
        floors.append([corpus, seconds(empty_snakefile(bench)), *stages, allowed])
        is_half = 2 * ours.peak_mb <= min(cost.peak_mb for cost in costs.values())
        verdict = "half: " + ("met" if is_half else "**missed**") if corpus == "long_tail" else ""
        peaks = (f"{cost.peak_mb:,.0f} MB" for cost in (ours, *costs.values()))
        memory.append([corpus, *peaks, verdict])
    return [rows, floors, memory]


def in_process(bench: Bench) -> list[Table]:
    def by_library(texts: list[str], size: int) -> None:
        library, options = byte_level(models.BPE(), None)
        library.train_from_iterator(texts, trainers.BpeTrainer(vocab_size=size, **options))

    prose, rows = list(documents(bench.corpora / "prose")), [COMPARISON]
    share = sum(map(len, prose)) // 1_000_000
    for what, texts, size, target in (
        ("1 MB", prose[::share], 8000, 1),
        ("prose", prose, 32768, 10),
    ):
        ours = call(partial(toksmith.train, texts, vocab_size=size, pattern="gpt2"))
        theirs = call(partial(by_library, texts, size))
        rows.append(faster(f"`toksmith.train`, {what}", ours, "tokenizers", theirs, target))
    return [rows]


def word_budget(bench: Bench) -> list[Table]:
    rows, exact = [["`word_budget`", "Held-out tokens", "Against exact", "Train", "Peak"]], None
    for budget in ("unlimited", "22MB"):
        bench.run(bench.config("long_tail", pattern="gpt2", word_budget=budget))
        tokens, cost = bench.metric("t", "tokens"), bench.jobs("train")
        exact = exact or tokens
        change, peak = f"{tokens / exact - 1:+.2%}", f"{cost.peak_mb:,.0f} MB"
        rows.append([budget, f"{tokens:,.0f}", change, seconds(cost.seconds), peak])
    return [rows]


def variations(bench: Bench) -> list[Table]:
    code, cjk, repeated = bench.corpora / "code", bench.scratch / "cjk", bench.scratch / "repeated"
    for folder, times in ((cjk, 1), (repeated, 40)):
        folder.mkdir()
        for name in ("ja.bin", "ko.bin", "zh-cn.bin"):
            text = (bench.corpora / "multilingual" / name).read_bytes()
            (folder / name).write_bytes(b"\0".join([text] * times))
    o200k = bench.training("code").seconds
    rows = [COMPARISON]
    for what, corpus, size, ours, target in (
        ("code, o200k (the peer splits as gpt2)", code, 32768, o200k, 2),
        ("code, 131,072 tokens", code, 131072, None, 2),
        ("Japanese, Korean and Chinese, 14 MB", cjk, 32768, None, 1),
        ("The same text 40 times over", repeated, 32768, None, 2),
    ):
        theirs, best = min((peer(name, corpus, size).seconds, name) for name in FASTEST)
        ours = ours or bench.training(corpus, pattern="gpt2", vocab_size=size).seconds
        rows.append(faster(what, ours, best, theirs, target))
    return [rows]


def identity(bench: Bench) -> list[Table]:
    rows = [["Corpus", "Pattern", "Vocabulary and merges"]]
    for corpus, pattern in (("code", "gpt2"), ("prose", "llama3"), ("multilingual", "o200k")):
        bench.run(bench.config(corpus, pattern=pattern))
        library, options = byte_level(
            models.BPE(), None if pattern == "gpt2" else PATTERNS[pattern]
        )
        shards = list(bench.results.glob("datasets/all/*.arrow"))
        assert shards
        batches = (texts.to_pylist() for texts in read_texts(shards))
        library.train_from_iterator(batches, trainers.BpeTrainer(vocab_size=32768, **options))
        ours = json.loads((bench.results / "tokenizers/t/tokenizer.json").read_text())["model"]
        theirs = json.loads(library.to_str())["model"]
        same = all(ours[part] == theirs[part] for part in ("vocab", "merges"))
        rows.append([corpus, pattern, "identical" if same else "**different**"])
    return [rows]


def _chart(costs: dict[str, Cost]) -> None:
    from matplotlib.figure import Figure

    names = sorted(costs, key=costs.__getitem__, reverse=True)
    axes = Figure(figsize=(7.5, 2.9), layout="constrained").subplots()
    colours = ["#2f6fce" if name in (OURS, COLD) else "#a9b2be" for name in names]
    bars = axes.barh(names, [costs[name].seconds for name in names], color=colours)
    axes.bar_label(bars, [seconds(costs[name].seconds) for name in names], padding=3)
    axes.set(
        xlabel="Seconds for 32,768 tokens from 1.25 GB of code; the peers only train", xmargin=0.1
    )
    axes.spines[["top", "right"]].set_visible(False)
    axes.figure.savefig(ROOT / "docs/performance.png", dpi=110)
