"""What the workflow itself costs, and how it scales."""

import json
import os
import shutil
from contextlib import chdir
from itertools import islice

from harness import OVERHEAD, SNAKEMAKE, Bench, Table, process, seconds, typical, verdict, within
from peers import documents
from toksmith.config.loading import validate
from toksmith.resources import LEAST_MB
from toksmith.runtime.workspace import Workspace
from toksmith.stages.memory import memory_of
from toksmith.stages.planning import plan


def empty_snakefile(bench: Bench) -> float:
    (bench.scratch / "Snakefile").write_text("")
    return typical(lambda: process([*SNAKEMAKE, "--cores=all"], bench.scratch)).seconds


def reruns(bench: Bench) -> list[Table]:
    def timed(config, **how) -> float:
        return typical(lambda: (bench.run(config, **how),))[0]

    empty = empty_snakefile(bench)
    four = timed(bench.config("code", pattern="gpt2", vocab_size=[4096, 8192, 16384, 32768]))
    config = bench.config("code", pattern="gpt2")
    one, no_op = timed(config), timed(config, cold=False)
    sizes, tokens = iter(range(32000, 32003)), iter("abc")
    resized = typical(
        lambda: (
            bench.run(bench.config("code", pattern="gpt2", vocab_size=next(sizes)), cold=False),
        )
    )
    special = typical(
        lambda: (
            bench.run(
                bench.config("code", pattern="gpt2", special_tokens=[f"<{next(tokens)}>"]),
                cold=False,
            ),
        )
    )
    many = bench.config(_small_files(bench, 100_000))
    bench.run(many)
    return [
        [
            OVERHEAD,
            within("No-op", no_op, "an empty Snakefile", empty, 2),
            within(
                "No-op with 100,000 files", timed(many, cold=False), "an empty Snakefile", empty, 4
            ),
            within("Four sizes, cold", four, "the largest alone", one, 1.3),
            within("Another `vocab_size`", resized[0], "a no-op", no_op, 5),
            within("Another special token", special[0], "a no-op", no_op, 5),
        ]
    ]


def scale(bench: Bench) -> list[Table]:
    rows = [["Input", "Whole cold run", "Shard", "Count", "Train", "Peak of any job"]]

    def measure(what: str, corpus, **how) -> None:
        total = bench.run(bench.config(corpus, pattern="gpt2"), **how)
        stages = [seconds(bench.jobs(stage).seconds) for stage in ("shard", "count", "train")]
        rows.append([what, seconds(total), *stages, f"{bench.jobs().peak_mb:,.0f} MB"])

    measure("code, 1.25 GB, one core", "code", cores=1)
    measure("code, 1.25 GB", "code")
    big = bench.scratch / "big"
    big.mkdir()
    for copy in range(8):  # Each with another start, so that no two shards are the same artifact.
        for path in (bench.corpora / "code").glob("*.bin"):
            with open(big / f"{copy}-{path.name}", "wb") as file:
                file.writelines([b"copy %d\0" % copy * (copy * 9000 + 1), path.read_bytes()])
    measure("code eight times, 10 GB, one core", big, cores=1)
    measure("code eight times, 10 GB", big)
    shutil.rmtree(big)
    path = bench.scratch / "big.jsonl"
    with open(path, "w") as file:
        records = [json.dumps(text)[:-1] for text in documents(bench.corpora / "code")]
        file.writelines(f'{{"text": {record}{copy}"}}\n' for copy in range(4) for record in records)
    del records
    measure(f"One JSON Lines file, {path.stat().st_size / 1e9:.1f} GB", path)
    lines = [
        line
        for text in documents(bench.corpora / "prose")
        for line in text.split("\n")
        if line.strip()
    ]
    with open(path, "w") as file:
        for start in range(0, 50_000_000, 1_000_000):
            file.write(
                "".join(
                    [
                        f"{lines[n % len(lines)].strip()[:20]} {n % 997}\n"
                        for n in range(start, start + 1_000_000)
                    ]
                )
            )
    measure("50 million short lines", {"path": str(path), "format": "lines"})
    path.unlink()
    measure("200,000 small files", _small_files(bench, 200_000))
    return [rows]


def long_lines(bench: Bench) -> list[Table]:
    import numpy as np

    rows = [["One line of DNA, 1,024 tokens: whole cold run", "5 MB", "20 MB"]]
    for backend in ("native", "huggingface", "sentencepiece"):
        rows.append([backend])
        for size in (5_000_000, 20_000_000):
            path = bench.scratch / "dna.txt"
            path.write_bytes(
                np.random.default_rng(0).choice(np.frombuffer(b"ACGT", np.uint8), size).tobytes()
            )
            rows[-1].append(
                seconds(bench.run(bench.config(path, backend=backend, vocab_size=1024)))
            )
    return [rows]


def terabyte(bench: Bench) -> list[Table]:
    folder = bench.scratch / "sparse"
    folder.mkdir()
    for number in range(1000):
        (folder / f"{number}.jsonl").touch()
        os.truncate(folder / f"{number}.jsonl", 10**9)
    elapsed = bench.run(bench.config(folder), "--dry-run")
    stages: dict[str, list] = {}
    for job in plan(validate(bench.config(folder))).plan.jobs:
        stages.setdefault(job.id.stage, []).append(job.resources)
    rows = [
        [
            f"Stage (planned in {seconds(elapsed)})",
            "Jobs",
            "Threads",
            "Memory, MB",
            "Time limit, minutes",
        ]
    ]
    for stage, jobs in stages.items():
        asked = [(job.threads, job.memory(job.threads), job.runtime) for job in jobs]
        most = (f"{max(column):,}" for column in zip(*asked, strict=True))
        rows.append([stage, str(len(jobs)), *most])
    disk = [["Stage", "Store bytes for each byte of prose"]]
    bench.run(bench.config("prose"))
    sizes: dict[str, int] = {}
    for entry in bench.results.parent.glob(".toksmith/store/entries/*/*"):
        stage = json.loads((entry / "entry.json").read_text())["stage"]
        sizes[stage] = sizes.get(stage, 0) + sum(path.stat().st_size for path in entry.iterdir())
    total = sum(path.stat().st_size for path in (bench.corpora / "prose").iterdir())
    return [
        rows,
        disk + [[stage, f"{sizes[stage] / total:.2f}"] for stage in ("discover", "shard", "count")],
    ]


def planned_memory(bench: Bench) -> list[Table]:
    """A job's plan is at least its peak, and past the floor at most twice it."""
    rows = [["Check", "Stage", "Peak, MB", "Planned, MB", "Target"]]
    for name, corpus, keys in (
        ("code", "code", {}),
        ("prose", "prose", {}),
        ("long_tail", "long_tail", {}),
        ("smiles", "smiles/train.smi", {"preset": "smiles-bpe", "vocab_size": 500}),
        ("a million tokens", "long_tail", {"vocab_size": 1_000_000}),
    ):
        config = bench.config(corpus, **keys) | {"encode": {"e": {"tokenizer": "t"}}}
        bench.run(config | {"evaluation": {"bound": True}})
        with chdir(bench.results.parent):
            workspace = Workspace.of_results("results")
            planned = workspace.plan()
            for job in planned.jobs:
                threads = min(job.resources.threads, os.cpu_count())
                asked = memory_of(job, threads, planned, workspace)
                peak = workspace.status(job.id).peak_mb
                holds = verdict("1x to 2x", peak <= asked <= max(2 * peak, LEAST_MB))
                if max(peak, asked) > LEAST_MB:
                    rows.append([name, job.id.stage, f"{peak:,}", f"{asked:,}", holds])
    return [rows]


def _small_files(bench: Bench, count: int):
    folder = bench.scratch / f"files-{count}"
    pieces = (
        text[at : at + 1000]
        for text in documents(bench.corpora / "code")
        for at in range(0, len(text), 1000)
    )
    for number, piece in enumerate(islice(pieces, count)):
        if number % 200 == 0:
            (folder / str(number // 200)).mkdir(parents=True)
        (folder / f"{number // 200}/{number}.c").write_text(piece)
    return folder
