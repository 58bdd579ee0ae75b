"""Turn the documents that an encoding takes from one batch of sources into token ids."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from toksmith import progress
from toksmith.corpus.parts import Parts, ReaderOptions
from toksmith.corpus.readers import READER_MODULES
from toksmith.export.ids.settings import IdSettings, Runs
from toksmith.process import map_in_threads, thread_count
from toksmith.resources import encoding
from toksmith.runtime.plan import JobId, Planner
from toksmith.runtime.runner import Runner
from toksmith.stages import discover, sample
from toksmith.store.artifacts import Input, StoredFile
from toksmith.store.digests import digest_json
from toksmith.tokenizer.stored import StoredTokenizer, TokenizerOutput

if TYPE_CHECKING:
    from toksmith.export.ids.documents import Numbered


class Job(msgspec.Struct, frozen=True):
    encoding: str
    settings: IdSettings
    tokenizer: JobId
    sample: JobId
    discovered: JobId
    truncate_bytes: int | None


class Ids(msgspec.Struct, frozen=True):
    """Of one source."""

    runs: Runs
    ids: StoredFile
    documents: StoredFile


class Output(msgspec.Struct, frozen=True):
    sources: dict[str, Ids]  # By the shard's label.


class Threads(Input, frozen=True):
    """Whether one source may use all of the job's threads. The ids do not depend on it."""

    all: bool


class Request(msgspec.Struct, frozen=True):
    settings: IdSettings
    tokenizer: StoredTokenizer
    sources: Parts
    options: ReaderOptions
    corpora: dict[str, str]  # By group.
    choices: StoredFile
    hashes: StoredFile
    truncate_bytes: int | None
    threads: Threads


def plan(planner: Planner, job: Job, size: int, tokens: int) -> JobId:
    name = f"{job.encoding}@{job.discovered.name}"
    return planner.add(name, job, encoding(size, tokens, 2), size=size, imports=READER_MODULES)


def run(job: Job, runner: Runner) -> Output:
    tokenizer = runner.output_of(job.tokenizer, TokenizerOutput).tokenizer
    chosen = runner.output_of(job.sample, sample.Output).shards
    found = {s.label: s for s in runner.output_of(job.discovered, discover.Output).shards}
    planned = {s.label: s for s in runner.plan_of(job.discovered, discover.Job).shards}
    labels = [label for label in found if label in chosen]
    total = sum(chosen[label].bytes for label in labels)
    large = [label for label in labels if chosen[label].bytes > total / thread_count()]

    def encode(label: str) -> Ids:
        ours, parts = chosen[label], [planned[label].parts[index] for index in found[label].order]
        if found[label].file_size:  # One document lies in many shards, and the first reads it all.
            parts = [msgspec.structs.replace(parts[0], end=None)]
        assert ours.hashes
        request = Request(
            job.settings,
            tokenizer,
            Parts(ours.digest, parts),
            found[label].listed.options,
            ours.corpora,
            ours.choices,
            ours.hashes,
            job.truncate_bytes,
            Threads("", all=label in large),
        )
        with progress.part(ours.bytes):
            made = runner.artifact(f"{job.encoding}/{label}", request, build)
        return Ids(made.result, made.files["ids"], made.files["documents"])

    progress.start(total)
    small = [label for label in labels if label not in large]
    return Output(
        dict(zip(large + small, [*map(encode, large), *map_in_threads(encode, small)], strict=True))
    )


def build(request: Request, folder: Path) -> Runs:
    import numpy as np

    from toksmith.corpus.readers.documents import documents, sources_of
    from toksmith.corpus.readers.pieces import Pieces
    from toksmith.corpus.sampling.selection import copies_in
    from toksmith.corpus.sampling.shards import truncated
    from toksmith.export.ids.documents import DocumentEncoder, Numbered, numbered
    from toksmith.export.ids.runs import Placed, RunWriter

    choices = np.memmap(request.choices.checked(), np.uint8, "r")
    hashes, settings = np.memmap(request.hashes.checked(), np.uint64, "r"), request.settings

    def taken() -> Iterator["Numbered"]:
        sources = sources_of(request.sources.parts, request.options, folder)
        for (texts, positions, group), numbers in numbered(documents(sources)):
            keep = copies_in(choices[numbers]) > 0
            if request.truncate_bytes:
                keep &= positions < request.truncate_bytes
                texts = truncated(texts, positions, request.truncate_bytes)
            if keep.any():
                texts = texts if keep.all() else texts.filter(keep)
                yield Numbered(Pieces(texts, positions[keep], group), numbers[keep])

    seed = None
    if settings.shuffle_seed is not None:
        seed = [
            settings.shuffle_seed,
            int(digest_json([request.sources.digest, request.corpora]), 16),
        ]
    numbers = {group: number for number, group in enumerate(request.corpora)}
    encoder = DocumentEncoder(request.tokenizer.load(), settings, folder)
    with RunWriter(folder, list(request.corpora.values()), seed) as writer:
        for found in encoder.encode(taken(), in_threads=request.threads.all):
            in_validation = hashes[found.numbers] < np.uint64(int(settings.validation * 2**64))
            copies = np.where(in_validation, 1, copies_in(choices[found.numbers])).astype(np.int64)
            writer.add(Placed(found.ids, numbers[found.group], copies, in_validation, found.lossy))
        return writer.finish()
