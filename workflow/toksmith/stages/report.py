"""Write the metrics, the accounts, the resolved config and the page."""

from copy import deepcopy
from pathlib import Path
from typing import Any, cast

import msgspec

from toksmith.corpus.contents import Description
from toksmith.corpus.parts import Skipped
from toksmith.corpus.sampling.mix import ShardSize, Taken
from toksmith.evaluation.gates import Gate, misses
from toksmith.evaluation.measurement import (
    Comparison,
    Measurement,
    OverlapMatches,
    OverlapText,
    Showcase,
    Table,
)
from toksmith.report.accounts import Account, account, by_reason
from toksmith.report.corpora import corpus_notes
from toksmith.report.overview import Overview, contender
from toksmith.runtime.plan import JobId, Planner
from toksmith.runtime.runner import Runner
from toksmith.stages import bound, discover, evaluate, holdout, sample, shard
from toksmith.store.artifacts import StoredFile
from toksmith.store.digests import read_json, write_json
from toksmith.tokenizer.stored import TokenizerOutput

FILES = (
    *("report.html", "metrics.csv", "metrics.parquet", "config.yaml"),
    *("corpora.csv", "accounts.csv", "skipped.csv", "weak_tokens.csv"),
    *("summary.csv", "scripts.csv"),
)


class FetchedSource(msgspec.Struct, frozen=True):
    """A base or a reference that is not an entry of `tokenizers`."""

    key_path: list[str]  # In the config, such as ["tokenizers", "wide", "extend"].
    job: JobId


class Job(msgspec.Struct, frozen=True):
    discovered: list[JobId]
    samples: list[JobId]
    shards: list[JobId]
    holdout: JobId
    evaluated: list[JobId]
    comparison: Comparison
    bounds: list[JobId]
    overlaps: dict[str, list[JobId]]  # Trained tokenizer -> the jobs that scan its training text.
    gates: list[Gate]
    families: dict[str, str]  # Each trained tokenizer -> its entry under `tokenizers`.
    left_out: list[Skipped]  # By the listing.
    preview: list[str] | int | None
    special_tokens: list[str]
    config: dict[str, object]
    fetched: list[FetchedSource]
    has_excerpts: bool


class Output(msgspec.Struct, frozen=True):
    summary: str
    misses: list[str]  # Of `evaluation.require`.


class Measured(msgspec.Struct, frozen=True):
    tokenizer: str
    measurement: StoredFile
    vocab_size: int


class Request(msgspec.Struct, frozen=True):
    """For the table of metrics. The rest is quick to write, and is not stored."""

    measured: list[Measured]
    texts: list[tuple[str, OverlapText]]
    matches: dict[str, OverlapMatches]  # By trained tokenizer.
    comparison: Comparison
    above_bound: dict[str, float]
    gates: list[Gate]


def plan(planner: Planner, job: Job) -> JobId:
    return planner.add("all", job, results=FILES)


def run(job: Job, runner: Runner) -> Output:
    from toksmith.report.page import write_page
    from toksmith.report.sheets import (
        config_text,
        write_accounts,
        write_summary,
        write_vocabularies,
    )
    from toksmith.report.summary import preview, summary

    evaluated = [runner.output_of(name, evaluate.Output) for name in job.evaluated]
    bounds = [runner.output_of(name, bound.Output) for name in job.bounds]
    request = Request(
        [Measured(one.name, one.measurement, one.source.facts.vocab_size) for one in evaluated],
        list(evaluated[0].overlap_texts.items()),
        _collect_matches(job, runner),
        job.comparison,
        {name: above for one in bounds for name, above in one.above_bound.items()},
        job.gates,
    )
    made = runner.artifact("metrics", request, build)
    corpora = discover.found_by(runner, job.discovered).descriptions(job.left_out)
    skipped = [row for corpus in corpora for row in corpus.skipped]
    config = _with_fields(job.config, corpora)
    _insert_commits(config, job.fetched, runner)
    table = read_json(made.files["table.json"].checked(), Table)
    contenders = {
        one.name: contender(
            one.name,
            job.families.get(one.name),
            one.source,
            read_json(one.measurement.checked(), Measurement),
            has_excerpts=job.has_excerpts,
        )
        for one in evaluated
    }
    notes = [note for corpus in corpora for note in corpus_notes(corpus, job.special_tokens)]
    overview = Overview(
        job.comparison,
        [contenders[one.tokenizer] for one in table.standings] or list(contenders.values()),
        list(evaluated[0].overlap_texts),
        table,
        _accounts(job, runner, corpora),
        by_reason(skipped),
        [*notes, *(note for one in bounds for note in one.notes)],
        config,
        job.has_excerpts,
    )
    showcases = {one.name: read_json(one.showcase.checked(), Showcase) for one in evaluated}
    lines = [summary(overview, corpora, runner.results.folder)]
    if job.preview:
        tokenizers = {one.name: one.source.tokenizer for one in evaluated}
        lines[:0] = preview(job.preview, showcases[evaluated[0].name].excerpts, tokenizers)
    with runner.results.placing() as staged:
        staged.copy(made.files["metrics.parquet"])
        staged.copy(made.files["metrics.csv"])
        write_accounts(corpora, overview, staged.folder)
        write_summary(overview, staged.folder / "summary.csv")
        write_vocabularies(overview, showcases, staged.folder)
        (staged.folder / "config.yaml").write_text(config_text(config), encoding="utf-8")
        write_page(overview, showcases, staged.folder / "report.html")
    return Output("\n".join(lines), [miss for theirs in table.misses.values() for miss in theirs])


def build(request: Request, folder: Path) -> None:
    from toksmith.evaluation.overlap import measure_overlap
    from toksmith.evaluation.table import Resampled, metric_rows, standings
    from toksmith.evaluation.verdict import verdict
    from toksmith.report.sheets import write_metrics

    measured = {
        m.tokenizer: read_json(m.measurement.checked(), Measurement) for m in request.measured
    }
    overlaps = {
        name: measure_overlap(text, request.matches, request.comparison.seed)
        for name, text in request.texts
    }
    sums, baseline = Resampled(measured, overlaps, request.comparison), request.comparison.baseline
    rows = metric_rows(sums, request.above_bound)
    write_metrics(rows, folder)

    missed: dict[str, list[str]] = {}
    for name in measured:
        if theirs := [
            miss for gate in request.gates for miss in misses(gate, rows, baseline, name)
        ]:
            missed[name] = theirs
    ranked, sizes = standings(sums, rows), {m.tokenizer: m.vocab_size for m in request.measured}
    table = Table(
        rows, ranked, missed, sums.averaged, verdict(sums, ranked, missed, sizes), overlaps
    )
    write_json(folder / "table.json", table)


def _collect_matches(job: Job, runner: Runner) -> dict[str, OverlapMatches]:
    job_ids = {job_id for job_ids in job.overlaps.values() for job_id in job_ids}
    outputs = {job_id: runner.output_of(job_id, OverlapMatches) for job_id in job_ids}
    return {
        tokenizer: OverlapMatches(
            [file for job_id in job_ids for file in outputs[job_id].line_files],
            [file for job_id in job_ids for file in outputs[job_id].document_files],
        )
        for tokenizer, job_ids in job.overlaps.items()
    }


def _accounts(job: Job, runner: Runner, corpora: list[Description]) -> list[Account]:
    held = runner.output_of(job.holdout, holdout.Output).texts
    written: dict[tuple[str, str], list[ShardSize]] = {}
    for batch in (runner.output_of(name, shard.Output) for name in job.shards):
        for corpus, size in (pair for one in batch.shards for pair in one.sizes.items()):
            written.setdefault((batch.dataset, corpus), []).append(size)
    accounts = []
    for chosen in (runner.output_of(name, sample.Output) for name in job.samples):
        entries = {one.entry for one in corpora if one.corpus in chosen.taken}
        for one in corpora:
            name = one.corpus
            if name in chosen.taken or (name in entries and not one.contents.bytes):
                taken, sizes = (
                    chosen.taken.get(name, Taken()),
                    written.get((chosen.dataset, name), []),
                )
                evaluated = held[name].profile.bytes if name in held else 0
                accounts.append(account(chosen.dataset, one, taken, sizes, evaluated))
    return accounts


def _insert_commits(config: dict[str, Any], fetched: list[FetchedSource], runner: Runner) -> None:
    """Rewrite each Hub name in the config as name@commit."""
    for source in fetched:
        metadata = runner.output_of(source.job, TokenizerOutput).facts
        if metadata.hub:
            section, entry, key = source.key_path
            config[section][entry][key] = f"{metadata.hub}@{metadata.revision}"


def _with_fields(config: dict[str, object], corpora: list[Description]) -> dict[str, object]:
    """An entry whose files all had their text in one column gets that as its `field`."""
    config = deepcopy(config)
    evaluation = cast(dict[str, object], config["evaluation"])
    for entries in (config["corpora"], evaluation["texts"]):
        for entry, keys in cast(dict[str, dict[str, object]], entries).items():
            used = {way.field for one in corpora if one.entry == entry for way in one.read_as}
            if not keys["field"] and len(used) == 1 and (field := used.pop()):
                keys["field"] = field[0]
    return config
