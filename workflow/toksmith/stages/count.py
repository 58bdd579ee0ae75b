"""Count the words of one batch of shards, as one split makes them."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

import msgspec

from toksmith import progress
from toksmith.process import map_in_threads
from toksmith.resources import streaming
from toksmith.runtime.plan import JobId, Planner
from toksmith.runtime.runner import Runner
from toksmith.stages import sample, shard
from toksmith.store.artifacts import StoredFile
from toksmith.store.digests import digest_json
from toksmith.tokenizer.stored import TokenizerOutput
from toksmith.training.adapting.splits import Purpose, split_of_base
from toksmith.training.counting import Split, count_held_words


class Cap(msgspec.Struct, frozen=True):
    """Count only about this many bytes of the whole dataset."""

    bytes: int
    sample: JobId


class Base(msgspec.Struct, frozen=True):
    job: JobId
    purpose: Purpose


class Job(msgspec.Struct, frozen=True):
    shards: JobId
    split: Split | None  # Without one, the base splits.
    base: Base | None = None
    cap: Cap | None = None
    by_corpus: bool = False  # Also where a shard holds many.
    ranges: int = 1  # Of hashes, for the jobs that add the tables up.
    most_a_document: int | None = None


class Counts(msgspec.Struct, frozen=True):
    corpus: str
    files: list[StoredFile | None]  # For each range.
    size: int  # Of its words.


class Output(msgspec.Struct, frozen=True):
    tables: list[Counts]


class Request(msgspec.Struct, frozen=True):
    shard: StoredFile
    split: Split
    share: float  # Of the shard's documents.
    apart: list[str]  # The corpora that each get a table. With none, the shard gets one.
    ranges: int
    most_a_document: int | None


def plan(planner: Planner, job: Job, size: int) -> JobId:
    name = f"{job.shards.name}@{digest_json(msgspec.structs.astuple(job)[1:])[:8]}"
    in_python = job.split and job.split.custom
    return planner.add(name, job, streaming(size, 1 if in_python else 20), size=size)


def run(job: Job, runner: Runner) -> Output:
    split, share = job.split or _split_of(job.base, runner), _share(job.cap, runner)

    def count_shard(one: shard.Shard) -> list[Counts]:
        apart = list(one.sizes) if job.by_corpus else []
        with progress.part(one.written):
            made = runner.artifact(
                one.label,
                Request(one.file, split, share, apart, job.ranges, job.most_a_document),
                build,
            )
        return [
            Counts(
                corpus, [made.files.get(f"{n}.{r}.counts.arrow") for r in range(job.ranges)], size
            )
            for n, (corpus, size) in enumerate(zip(apart or [one.corpus], made.result, strict=True))
        ]

    shards = runner.output_of(job.shards, shard.Output).shards
    progress.start(sum(one.written for one in shards))
    return Output([table for tables in map_in_threads(count_shard, shards) for table in tables])


def build(request: Request, folder: Path) -> list[int]:
    from toksmith.arrays import as_ragged, corpus_in, read_batches
    from toksmith.words.combining import write_tables
    from toksmith.words.counts import Documents

    def documents(numbers: list[int]) -> Iterator[Documents]:
        for number in numbers:  # Each is mapped by itself, so that it leaves memory after.
            batch = next(read_batches(path, [number]))
            yield Documents(batch["text"], batch["document"].to_numpy()).share(request.share)
            progress.advance(len(as_ragged(batch["text"]).flat))

    path, numbers = request.shard.checked(), [list[int]() for _ in request.apart or [""]]
    for number, batch in enumerate(read_batches(path)):
        numbers[request.apart.index(corpus_in(batch)) if request.apart else 0].append(number)
    return [
        write_tables(
            count_held_words(request.split, documents(theirs), request.most_a_document),
            [folder / f"{n}.{r}.counts.arrow" for r in range(request.ranges)],
        )
        for n, theirs in enumerate(numbers)
    ]


def _split_of(base: Base | None, runner: Runner) -> Split:
    assert base
    return split_of_base(runner.output_of(base.job, TokenizerOutput).tokenizer.spec(), base.purpose)


def _share(cap: Cap | None, runner: Runner) -> float:
    if not cap:
        return 1
    taken = runner.output_of(cap.sample, sample.Output).taken.values()
    return share_within(cap.bytes, sum(one.written for one in taken))


def share_within(most: int, total: int) -> float:
    """It moves in steps of a tenth, so a small edit to the corpus leaves other counts valid."""
    return next(0.9**steps for steps in count() if 0.9**steps * total <= most)
