"""Write a dataset's documents from one batch of sources to Arrow."""

from pathlib import Path

import msgspec

from toksmith import progress
from toksmith.corpus.found import FoundShard
from toksmith.corpus.parts import Parts, ReaderOptions
from toksmith.corpus.readers import READER_MODULES
from toksmith.corpus.sampling.mix import Division, ShardSize
from toksmith.process import map_in_threads
from toksmith.resources import streaming
from toksmith.runtime.plan import JobId, Planner, file_safe
from toksmith.runtime.runner import Runner
from toksmith.stages import discover, sample
from toksmith.store.artifacts import StoredFile
from toksmith.store.digests import read_json


class Job(msgspec.Struct, frozen=True):
    sample: JobId
    discovered: JobId
    truncate_bytes: int | None


class Shard(msgspec.Struct, frozen=True):
    corpus: str  # As planning knows it, so it may stand for many.
    label: str
    stem: str  # Of its files in the results.
    file: StoredFile
    sizes: dict[str, ShardSize]  # By corpus.

    @property
    def written(self) -> int:
        return sum(size.written for size in self.sizes.values())


class Output(msgspec.Struct, frozen=True):
    dataset: str
    shards: list[Shard]  # Largest first, so that the threads of later jobs finish together.


class Request(msgspec.Struct, frozen=True):
    corpora: dict[str, str]
    divisions: StoredFile | None
    sources: Parts
    options: ReaderOptions
    choices: StoredFile
    truncate_bytes: int | None


def plan(planner: Planner, job: Job, size: int) -> JobId:
    name = f"{job.sample.name}@{job.discovered.name}"
    return planner.add(name, job, streaming(size), size=size, imports=READER_MODULES)


def run(job: Job, runner: Runner) -> Output:
    chosen = runner.output_of(job.sample, sample.Output)
    found = runner.output_of(job.discovered, discover.Output).shards
    planned = {shard.label: shard for shard in runner.plan_of(job.discovered, discover.Job).shards}

    def write(shard: FoundShard) -> Shard | None:
        source, label = planned[shard.label], f"{chosen.dataset}/{shard.label}"
        parts = Parts(shard.digest, [source.parts[index] for index in shard.order])
        ours, listed = chosen.shards[shard.label], shard.listed
        request = Request(
            ours.corpora, ours.divisions, parts, listed.options, ours.choices, job.truncate_bytes
        )
        with progress.part(shard.bytes):
            made = runner.artifact(label, request, build)
        if not made.files:
            return None
        stem = f"{file_safe(listed.name)}-{source.name}"
        return Shard(listed.name, label, stem, made.files["shard.arrow"], made.result)

    wanted = [shard for shard in found if shard.label in chosen.shards]
    progress.start(sum(shard.bytes for shard in wanted))
    written = filter(None, map_in_threads(write, wanted))
    return Output(chosen.dataset, sorted(written, key=lambda shard: -shard.written))


def build(request: Request, folder: Path) -> dict[str, ShardSize]:
    from toksmith.corpus.readers.documents import sources_of
    from toksmith.corpus.sampling.shards import write_shard

    sources = sources_of(request.sources.parts, request.options, folder)
    choices, path = request.choices.checked(), folder / "shard.arrow"
    divisions = read_json(request.divisions.checked(), list[Division]) if request.divisions else []
    return write_shard(sources, choices, request.corpora, divisions, request.truncate_bytes, path)
