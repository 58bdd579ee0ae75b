"""Bring another tokenizer into the store, from a path or from the Hugging Face Hub."""

import shutil
from pathlib import Path

import msgspec

from toksmith.errors import ToksmithError
from toksmith.runtime.hub_commits import get_commit
from toksmith.runtime.plan import JobId, Planner, file_safe
from toksmith.runtime.runner import Runner
from toksmith.store.artifacts import Input
from toksmith.store.digests import Stamp, digest_file, digest_json, stamp
from toksmith.tokenizer.stored import StoredTokenizer, TokenizerFacts, TokenizerOutput


class LocalFile(Input, frozen=True):
    path: str

    def require_unchanged(self, copy: Path) -> None:
        if digest_file(copy) != self.digest:
            raise ToksmithError(f"{self.path} changed during the run. Run again.")


class LocalFiles(msgspec.Struct, frozen=True):
    paths: dict[str, str]  # By each file's usual name.
    stamps: list[Stamp | None]  # They make the job due when a file changes.

    @classmethod
    def of(cls, files: dict[str, Path]) -> "LocalFiles":
        return cls(
            {name: str(path) for name, path in files.items()}, list(map(stamp, files.values()))
        )

    def digested(self, runner: Runner) -> dict[str, LocalFile]:
        files = {name: LocalFile(digest_file(Path(p)), p) for name, p in self.paths.items()}
        for file in files.values():
            runner.note_source(file.path, file.digest)
        return files


class Job(msgspec.Struct, frozen=True):
    source: str
    local: LocalFiles  # There are none for a Hub name.


class Request(msgspec.Struct, frozen=True):
    hub: str | None  # In the workflow, always with its commit: org/name@commit.
    files: dict[str, LocalFile]


def plan(planner: Planner, source: str, files: dict[str, Path]) -> JobId:
    return planner.add(file_safe(source), Job(source, LocalFiles.of(files)))


def run(job: Job, runner: Runner) -> TokenizerOutput:
    files = job.local.digested(runner)
    hub_address = None
    if not files:
        commit = get_commit(job.source, runner, _resolve_commit)
        hub_address = f"{job.source.partition('@')[0]}@{commit}"
    made = runner.artifact(job.source, Request(hub_address, files), build)
    digest = digest_json({name: file.digest for name, file in made.files.items()})
    tokenizer = StoredTokenizer(digest, made.files, trained_here=False)
    return TokenizerOutput(tokenizer, made.result, made.key, made.libraries)


def _resolve_commit(address: str) -> str:
    from toksmith.tokenizer.hub import resolve_commit

    return resolve_commit(address)


def build(request: Request, folder: Path) -> TokenizerFacts:
    from toksmith.tokenizer.tokenizer import load

    hub = revision = None
    if request.hub:
        from toksmith.tokenizer.hub import download

        hub, revision = request.hub.partition("@")[0], download(request.hub, folder)
    for name, file in request.files.items():
        shutil.copyfile(file.path, folder / name)
        file.require_unchanged(folder / name)
    try:
        tokenizer = load(folder)
    except ToksmithError as error:
        source = request.hub or min(file.path for file in request.files.values())
        raise ToksmithError(str(error).replace(str(folder), source)) from None
    return TokenizerFacts(tokenizer.engine.kind, tokenizer.vocab_size, hub=hub, revision=revision)
