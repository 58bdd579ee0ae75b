"""Add up the count tables of one range of hashes. For a small dataset, `train` does that itself."""

from pathlib import Path

import msgspec

from toksmith.resources import MB, Resources
from toksmith.runtime.plan import JobId, Planner
from toksmith.runtime.runner import Runner
from toksmith.stages import count
from toksmith.store.artifacts import StoredFile
from toksmith.store.digests import digest_json
from toksmith.training.counted import Words
from toksmith.words.budget import Combined, WordRules

OWN_JOB_BYTES = 64 * MB
_RANGE_BYTES, _MOST_RANGES = 16_000 * MB, 256


class Job(msgspec.Struct, frozen=True):
    counts: list[JobId]
    share: tuple[int, int]  # It has the nth of so many ranges.
    rules: WordRules
    by_corpus: bool


class Output(msgspec.Struct, frozen=True):
    tables: list[Words]
    size: int  # Of the words that will be kept, for the memory of the job that trains on them.
    counted: str  # The same for all ranges of one count.


class Request(msgspec.Struct, frozen=True):
    tables: list[StoredFile]
    share: tuple[int, int]
    rules: WordRules


def ranges_for(text_bytes: int) -> int:
    """A power of two, so that it seldom changes."""
    return min(1 << (text_bytes // _RANGE_BYTES).bit_length(), _MOST_RANGES)


def plan(planner: Planner, job: Job, dataset: str, text_bytes: int) -> JobId:
    size, name = text_bytes // job.share[1], f"{dataset}@{digest_json(job)[:8]}-{job.share[0]}"
    return planner.add(name, job, Resources(threads=4, runtime=10 + size // (1000 * MB)))


def rules_for(tables: list[count.Counts], rules: WordRules) -> WordRules:
    """A budget that the tables cannot reach, even apart, is left out of the work and the key."""
    fits = rules.budget and sum(table.size for table in tables) <= rules.budget
    return msgspec.structs.replace(rules, budget=None) if fits else rules


def run(job: Job, runner: Runner) -> Output:
    tables = [table for name in job.counts for table in runner.output_of(name, count.Output).tables]
    rules = rules_for(tables, job.rules)
    by_corpus: dict[str, list[StoredFile]] = {}
    for table in tables:
        files = by_corpus.setdefault(table.corpus if job.by_corpus else "", [])
        files += filter(None, [table.files[job.share[0]]])
    found = []
    for corpus, files in sorted(by_corpus.items()):
        request = Request(sorted(files, key=lambda file: file.digest), job.share, rules)
        made = runner.artifact(f"{runner.file.id.name} words {corpus}".strip(), request, build)
        found.append(Words(corpus, made.result, made.files))
    size = sum(words.found.size for words in found)
    kept = min(size, job.rules.budget // job.share[1]) if job.rules.budget else size
    return Output(found, kept, digest_json(job.counts))


def build(request: Request, folder: Path) -> Combined:
    from toksmith.process import map_in_threads
    from toksmith.words.combining import combine_files

    paths = map_in_threads(StoredFile.checked, request.tables)
    return combine_files(paths, request.share, request.rules, folder)
