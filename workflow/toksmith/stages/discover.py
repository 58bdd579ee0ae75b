"""Digest a batch of corpus files, and take the inventory of each shard's worth."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from toksmith import progress
from toksmith.corpus.found import Found, FoundShard, Listed
from toksmith.corpus.listing.layout import bytes_in, partition
from toksmith.corpus.parts import Part, Parts, ReaderOptions, Skipped
from toksmith.corpus.readers import READER_MODULES, split_name
from toksmith.corpus.sampling.mix import HoldOut, Inventory
from toksmith.process import map_in_threads
from toksmith.resources import streaming
from toksmith.runtime.plan import JobId, Planner
from toksmith.runtime.runner import Runner
from toksmith.store.digests import digest_json

if TYPE_CHECKING:
    from toksmith.config.config import Config
    from toksmith.config.sources import ListedCorpus

BATCH_BYTES = 8 << 30  # The most source bytes for one job.
_SMALL_SHARD = 4_000_000


class PlannedShard(msgspec.Struct, frozen=True):
    listed: Listed
    name: str
    parts: list[Part]
    is_much_of_its_corpus: bool

    @property
    def label(self) -> str:
        return f"{self.listed.name}/{self.name}"


class Job(msgspec.Struct, frozen=True):
    shards: list[PlannedShard]


class Output(msgspec.Struct, frozen=True):
    shards: list[FoundShard]


class DigestsRequest(msgspec.Struct, frozen=True):
    """The one key that holds paths and times. It spares unchanged files a second reading."""

    stamped: Parts
    folder: str  # That relative paths start from.
    options: ReaderOptions


class Request(msgspec.Struct, frozen=True):
    sources: Parts
    options: ReaderOptions
    holdout: HoldOut
    is_much_of_its_corpus: bool


Batches = dict[JobId, dict[str, int]]  # Job -> corpus -> about how many bytes of it the job reads.


def plan(planner: Planner, config: "Config", corpora: dict[str, "ListedCorpus"]) -> Batches:
    cap, sized = int(config.evaluation.heldout_bytes), []
    for name, corpus in corpora.items():
        holdout = HoldOut(config.seed, 1 if corpus.is_evaluation_text else config.holdout, cap)
        listed = Listed(name, corpus.entry, corpus.options, holdout)
        for shard_name, parts in corpus.shards.items():
            size = bytes_in(parts)
            # A small shard is kept whole either way, and so keeps its key as its corpus grows.
            is_much = size < _SMALL_SHARD or 8 * size > corpus.size
            sized.append((size, PlannedShard(listed, shard_name, parts, is_much)))
    sized.sort(key=lambda pair: -pair[0])  # With the largest first, threads finish together.
    batches: Batches = {}
    named = ((shard.label, size, (size, shard)) for size, shard in sized)
    for batch, members in partition(named, BATCH_BYTES).items():
        sizes: dict[str, int] = {}
        for size, shard in members:
            sizes[shard.listed.name] = sizes.get(shard.listed.name, 0) + size
        entries = {corpora[name].key: corpora[name].settings.model_dump() for name in sizes}
        job = planner.add(
            batch,
            Job([shard for _, shard in members]),
            streaming(sum(sizes.values())),
            size=sum(sizes.values()),
            settings={"seed": config.seed, "holdout": config.holdout, **entries}
            | {"evaluation.heldout_bytes": cap},
            imports=READER_MODULES,
        )
        batches[job] = sizes
    return batches


def run(job: Job, runner: Runner) -> Output:
    def discover(planned: PlannedShard) -> FoundShard:
        with progress.part(bytes_in(planned.parts)):
            return _discover(planned, runner)

    progress.start(sum(bytes_in(shard.parts) for shard in job.shards))
    return Output(map_in_threads(discover, job.shards))


def build_digests(request: DigestsRequest, _folder: Path) -> list[str]:
    from toksmith.corpus.readers.documents import content_digest, sources_of

    return list(map(content_digest, sources_of(request.stamped.parts, request.options)))


def build(request: Request, folder: Path) -> Inventory:
    from toksmith.corpus.readers.documents import sources_of
    from toksmith.corpus.sampling.inventory import take_inventory

    sources = sources_of(request.sources.parts, request.options, folder)
    return take_inventory(
        sources, request.holdout, folder, is_much_of_its_corpus=request.is_much_of_its_corpus
    )


def _discover(planned: PlannedShard, runner: Runner) -> FoundShard:
    parts, listed = planned.parts, planned.listed
    folder = "" if all(os.path.isabs(part.path) for part in parts) else os.getcwd()
    stamped = DigestsRequest(Parts(digest_json(parts), parts), folder, listed.options)
    digests = runner.artifact(f"{planned.label} digests", stamped, build_digests).result
    for part, digest in zip(parts, digests, strict=True):
        runner.note_source(part.path, digest)
    contents = [
        (
            digest,
            p.format,
            split_name(p.path).compression or "",
            p.in_tree,
            p.start,
            p.end or 0,
            p.size,
        )
        for digest, p in zip(digests, parts, strict=True)
    ]
    order = sorted(range(len(parts)), key=contents.__getitem__)
    sources = Parts(digest_json(sorted(contents)), [parts[index] for index in order])
    request = Request(sources, listed.options, listed.holdout, planned.is_much_of_its_corpus)
    made = runner.artifact(planned.label, request, build)
    skipped = [
        Skipped(
            listed.name,
            sources.parts[row.part].path + row.member,
            row.reason,
            row.records,
            row.bytes,
        )
        for row in made.result.skipped
    ]
    is_one_document = parts[0].end and parts[0].format == "text" and not listed.options.separator
    return FoundShard(
        listed,
        planned.label,
        sources.digest,
        order,
        made.files,
        made.result.groups,
        skipped,
        made.result.read_as,
        file_size=parts[0].size if is_one_document else 0,
    )


def found_by(runner: Runner, jobs: Iterable[JobId]) -> Found:
    return Found(shard for job in jobs for shard in runner.output_of(job, Output).shards)
