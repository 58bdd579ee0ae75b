"""What a stage sees as it runs: the outputs of earlier jobs, the store, and the results folder."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

import msgspec

from toksmith.errors import ToksmithError
from toksmith.runtime.plan import JobFile, JobId
from toksmith.runtime.results import Results
from toksmith.runtime.workspace import Lookup, Record, Workspace
from toksmith.store.artifacts import Artifact, StoredFile, origin_of
from toksmith.store.digests import from_json, read_json, read_json_if_whole, stamp
from toksmith.store.store import ENTRY_FILE, Store

Request = TypeVar("Request", bound=msgspec.Struct)
Result = TypeVar("Result")
Loaded = TypeVar("Loaded")


class Runner:
    def __init__(self, job_file: Path) -> None:
        self._stamps = {str(job_file): stamp(job_file)}
        self.file = read_json(job_file, JobFile)
        self.workspace = Workspace(job_file.parents[2])
        self.store, self.results = Store(self.file.store), Results(self.file.results)
        self.code = self.file.code.version()
        self.lookups: list[Lookup] = []
        self.sources: dict[str, list[str]] = {}  # The user's files -> their parts' digests.
        forced = read_json_if_whole(self.workspace.forced_file, list[str])
        self._forced = self.file.id in (forced or ())

    def output_of(self, job: JobId, kind: type[Loaded]) -> Loaded:
        record = self.workspace.record(job)
        if not record or record.digest != self.file.needs[job]:
            raise ToksmithError(f"The job {job.in_words} is out of date. Run the whole workflow.")
        return from_json(record.output, kind)

    def plan_of(self, job: JobId, kind: type[Loaded]) -> Loaded:
        """The `Job` of one that this one needs."""
        return from_json(read_json(self.workspace.job_file(job), JobFile).job, kind)

    def artifact(
        self, label: str, request: Request, build: Callable[[Request, Path], Result]
    ) -> Artifact[Result]:
        """Look the request up in the store, or build it. `label` is only for people."""
        origin = origin_of(request, self.file.id.stage, self.code)
        found = None if self._forced else self.store.find(origin)
        entry = found or self.store.build(origin, partial(build, request), replace=self._forced)
        self.lookups.append(Lookup(label, entry.key, built=not found))
        for name in (ENTRY_FILE, *entry.outputs):
            self.track_file(self.store.path(entry.key) / name)
        files = {
            name: StoredFile(digest, self.file.store, entry.key, name)
            for name, digest in entry.outputs.items()
        }
        result = from_json(entry.facts, build.__annotations__["return"])
        return Artifact(entry.key, files, result, entry.libraries)

    def track_file(self, path: Path) -> None:
        """Make the job run again if this file changes or disappears."""
        self._stamps[str(path)] = stamp(path)

    def note_source(self, path: str, digest: str) -> None:
        """For `toksmith why`: the job read this file of the user's, or a part of it."""
        self.sources.setdefault(path, []).append(digest)

    def record(self, output: object) -> Record:
        keys = sorted(lookup.key for lookup in self.lookups)
        for file in self.results.shared:  # A new link moves its ctime; the result stands for it.
            self._stamps.pop(str(file.location), None)
        return Record(self.file.digest, keys, self._stamps, self.results.placed, output)
