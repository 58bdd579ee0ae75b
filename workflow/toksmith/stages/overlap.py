"""Find the evaluation texts in one batch of a dataset, or in the parallel set of `balance`."""

from pathlib import Path

import msgspec

from toksmith import progress
from toksmith.evaluation.measurement import EvaluationText, OverlapMatches
from toksmith.process import map_in_threads
from toksmith.resources import streaming
from toksmith.runtime.plan import JobId, Planner
from toksmith.runtime.runner import Runner
from toksmith.stages import discover, holdout, parallel, sample, shard
from toksmith.store.artifacts import StoredFile


class DatasetBatch(msgspec.Struct, frozen=True):
    discovered: JobId
    sample: JobId
    shards: JobId


class Job(msgspec.Struct, frozen=True):
    holdout: JobId
    parallel: JobId | None
    seed: int
    batch: DatasetBatch | None = None
    balancing: JobId | None = None


class HashesRequest(msgspec.Struct, frozen=True):
    texts: list[StoredFile]


class LinesRequest(msgspec.Struct, frozen=True):
    training_text: StoredFile
    line_hashes: StoredFile


class DocumentsRequest(msgspec.Struct, frozen=True):
    shards: list[tuple[StoredFile, StoredFile]]  # Each shard's inventory and choices.
    held_out: list[StoredFile]
    seed: int


def plan(planner: Planner, name: str, job: Job, size: int) -> JobId:
    """`size` is the bytes of training text to scan, which is 0 if there are only hold-outs."""
    return planner.add(name, job, streaming(size), size=size)


def run(job: Job, runner: Runner) -> OverlapMatches:
    held = runner.output_of(job.holdout, holdout.Output)
    other_texts = [text for name, text in held.texts.items() if name not in held.holdout_names]
    if job.parallel:
        other_texts += runner.output_of(job.parallel, parallel.Output).texts.values()
    matches = OverlapMatches(_match_lines(job, runner, other_texts) if other_texts else [], [])
    if job.batch and held.holdout_names:
        chosen = runner.output_of(job.batch.sample, sample.Output).shards
        shards = [
            (source.files["inventory.arrow"], chosen[source.label].choices)
            for source in runner.output_of(job.batch.discovered, discover.Output).shards
            if source.label in chosen
        ]
        held_out = [file for name in held.holdout_names for file in held.texts[name].files]
        request = DocumentsRequest(shards, held_out, job.seed)
        artifact = runner.artifact(runner.file.id.name, request, build_document_matches)
        matches.document_files.extend(artifact.files.values())
    return matches


def _match_lines(job: Job, runner: Runner, texts: list[EvaluationText]) -> list[StoredFile]:
    request = HashesRequest([file for text in texts for file in text.files])
    line_hashes = runner.artifact("evaluation lines", request, build_hashes).files["hashes.npy"]
    sources: list[tuple[str, StoredFile, int]] = []  # Label, file and size.
    if job.batch:
        shards = runner.output_of(job.batch.shards, shard.Output).shards
        sources += [(written.label, written.file, written.written) for written in shards]
    if job.balancing:
        languages = runner.output_of(job.balancing, parallel.Output).texts
        sources += [(name, text.files[0], text.profile.bytes) for name, text in languages.items()]

    def scan(source: tuple[str, StoredFile, int]) -> StoredFile:
        label, file, size = source
        with progress.part(size):
            artifact = runner.artifact(label, LinesRequest(file, line_hashes), build_line_matches)
        return artifact.files["matches.npz"]

    progress.start(sum(size for _, _, size in sources))
    return map_in_threads(scan, sources)


def build_hashes(request: HashesRequest, directory: Path) -> None:
    import numpy as np

    from toksmith.evaluation.overlap import collect_line_hashes

    np.save(directory / "hashes.npy", collect_line_hashes(map(StoredFile.checked, request.texts)))


def build_line_matches(request: LinesRequest, directory: Path) -> None:
    import numpy as np

    from toksmith.evaluation.overlap import find_line_matches

    line_hashes = np.load(request.line_hashes.checked(), mmap_mode="r")
    matches = find_line_matches(request.training_text.checked(), line_hashes)
    np.savez(directory / "matches.npz", **matches._asdict())


def build_document_matches(request: DocumentsRequest, directory: Path) -> None:
    import numpy as np

    from toksmith.evaluation.overlap import collect_ranks, find_document_matches

    ranks = collect_ranks(map(StoredFile.checked, request.held_out), request.seed)
    for index, (inventory, choices) in enumerate(request.shards):
        matches = find_document_matches(inventory.checked(), choices.checked(), ranks)
        if len(matches.trained) or len(matches.pieces):
            np.savez(directory / f"{index}.npz", **matches._asdict())
