"""Run and time the workflow, the peers and plain calls."""

import csv
import json
import os
import shutil
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import psutil

ROOT = Path(__file__).resolve().parents[1]
SNAKEMAKE = [sys.executable, "-m", "snakemake", "--quiet=all"]
TOKSMITH = Path(sys.executable).with_name("toksmith")
Table = list[list[str]]  # The header comes first.


class Cost(NamedTuple):
    seconds: float
    peak_mb: float


def process(command: list[Any], folder: Path | None = None, limit: float | None = None) -> Cost:
    """A whole process. Past `limit` seconds it is stopped, and that is its time."""
    os.sync()  # Or it would pay for writing out the last run's files.
    began = time.perf_counter()
    with open(os.devnull, "w") as quiet:
        child = psutil.Popen(list(map(str, command)), cwd=folder, stdout=quiet, stderr=quiet)
    while not (ended := os.wait4(child.pid, os.WNOHANG if limit else 0))[0]:
        if limit and time.perf_counter() - began > limit:
            child.kill()
            return Cost(limit, os.wait4(child.pid, 0)[2].ru_maxrss / 1024)
        time.sleep(0.02)
    if ended[1]:
        raise RuntimeError(f"{command} failed in {folder}")
    return Cost(time.perf_counter() - began, ended[2].ru_maxrss / 1024)


def typical(measure: Callable[[], Any], long: float = 15) -> Any:
    """The median of three, by the first figure; one run if that takes over `long` seconds."""
    runs = [measure()]
    if runs[0][0] < long:
        runs += [measure(), measure()]
    return statistics.median_low(runs)


def call(action: Callable[[], Any], times: int = 1) -> float:
    def once() -> tuple[float]:
        began = time.perf_counter()
        for _ in range(times):
            action()
        return ((time.perf_counter() - began) / times,)

    return typical(once, long=3)[0]


def peer(
    name: str,
    corpus: Path,
    size: int = 32768,
    *extra: Any,
    limit: float | None = None,
    long: float = 15,
) -> Cost:
    script = [sys.executable, Path(__file__).with_name("peers.py"), name, corpus, size, *extra]
    return typical(lambda: process(script, limit=limit), long)


@dataclass
class Bench:
    corpora: Path
    scratch: Path

    @property
    def results(self) -> Path:
        return self.scratch / "run" / "results"

    def config(self, corpus: Any, **tokenizer: Any) -> dict[str, Any]:
        where = str(self.corpora / corpus) if isinstance(corpus, str | Path) else corpus
        return {"corpora": {"main": where}, "tokenizers": {"t": {"vocab_size": 32768, **tokenizer}}}

    def run(
        self, config: dict[str, Any], *options: str, cold: bool = True, cores: Any = "all"
    ) -> float:
        """`cold` starts from an empty store. Kernels stay compiled, and files in memory."""
        folder = self.results.parent
        if cold:
            shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(exist_ok=True)
        (folder / "config.json").write_text(json.dumps(config))
        ours = [f"--snakefile={ROOT / 'Snakefile'}", f"--cores={cores}", *options]
        return process([*SNAKEMAKE, *ours, "--configfile=config.json"], folder).seconds

    def jobs(self, *stages: str) -> Cost:
        """The latest run's time in these stages, or in all, start-up included; and the peak."""
        rows = json.loads((self.results / "run.json").read_text())["jobs"]
        jobs = {
            (r["start"], r["seconds"], r["peak_mb"])
            for r in rows
            if r["stage"] in stages or not stages
        }
        return Cost(sum(job[1] for job in jobs), max(job[2] for job in jobs))

    def training(self, corpus: Any, **tokenizer: Any) -> Cost:
        """Counting plus training, on the whole corpus, as the peers have it."""

        def once() -> Cost:
            self.run(self.config(corpus, **tokenizer) | {"holdout": 0}, "--until=train")
            return self.jobs("count", "combine", "train")

        return typical(once)

    def metric(self, tokenizer: str, metric: str, text: str = "main") -> float:
        with open(self.results / "metrics.csv", newline="") as file:
            rows = csv.reader(file)
            return next(float(row[3]) for row in rows if row[:3] == [tokenizer, text, metric])


def seconds(value: float) -> str:
    if value >= 0.1:
        return f"{value:.1f} s" if value >= 10 else f"{value:.2f} s"
    return f"{value * 1e3:.1f} ms" if value >= 1e-3 else f"{value * 1e6:.1f} µs"


def verdict(target: str, holds: bool) -> str:
    return f"{target}: {'met' if holds else '**missed**'}"


def faster(
    what: str, ours: float, other: str, theirs: float, target: float | None = None
) -> list[str]:
    """A row for `COMPARISON`, where a higher ratio is better for us."""
    held = "" if target is None else verdict(f"{target:g}x", theirs / ours >= target)
    return [what, seconds(ours), other, seconds(theirs), f"{theirs / ours:.2f}x", held]


def within(what: str, ours: float, other: str, theirs: float, target: float) -> list[str]:
    """A row for `OVERHEAD`, where a lower ratio is better."""
    held = verdict(f"at most {target:g}x", ours / theirs <= target)
    return [what, seconds(ours), other, seconds(theirs), f"{ours / theirs:.2f}x", held]


COMPARISON = ["What", "Toksmith", "Beside", "Its time", "Speed-up", "Target"]
OVERHEAD = ["What", "Toksmith", "Beside", "Its time", "Ours over it", "Target"]
