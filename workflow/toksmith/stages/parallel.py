"""Read a parallel set, check that it lines up, and profile each language."""

import os
from functools import lru_cache
from pathlib import Path

import msgspec

from toksmith.corpus.parts import Part, Parts
from toksmith.evaluation.measurement import EvaluationText, TextProfile
from toksmith.runtime.plan import JobId, Planner, file_safe
from toksmith.runtime.runner import Runner
from toksmith.store.digests import digest_file, digest_json


class Job(msgspec.Struct, frozen=True):
    files: dict[str, Part]  # By language.


class Output(msgspec.Struct, frozen=True):
    texts: dict[str, EvaluationText]  # By language.


class Request(msgspec.Struct, frozen=True):
    every_language: Parts  # Whether one lines up depends on the others.
    place: int  # Of this language among them.


def plan(planner: Planner, path: str, files: dict[str, Part]) -> JobId:
    return planner.add(file_safe(os.path.normpath(path)), Job(files))


def run(job: Job, runner: Runner) -> Output:
    digests = {part.path: digest_file(Path(part.path)) for part in job.files.values()}
    for path, digest in digests.items():
        runner.note_source(path, digest)
    parts, texts = Parts(digest_json(list(digests.values())), list(job.files.values())), {}
    for place, language in enumerate(job.files):
        made = runner.artifact(language, Request(parts, place), build)
        texts[language] = EvaluationText.of(made.result, made.files)
    return Output(texts)


def build(request: Request, folder: Path) -> TextProfile:
    import pyarrow as pa

    from toksmith.arrays import TEXT, batch_writer
    from toksmith.evaluation.profile import write_profile

    texts = pa.array(_sentences(*request.every_language.parts)[request.place], TEXT)
    with batch_writer(folder / "text.arrow") as write:
        write({"text": texts})
    return write_profile([texts], folder)


@lru_cache(maxsize=1)
def _sentences(*parts: Part) -> list[list[str]]:
    from toksmith.corpus.parallel import read_parallel

    return list(read_parallel({part.path: part for part in parts}).values())
