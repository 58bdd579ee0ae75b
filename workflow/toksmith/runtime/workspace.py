"""The bookkeeping of one results folder, under .toksmith/work in the working directory.

plan.json      the plan of the latest run
jobs/          a job file for each job: the first input of its rule
records/       a record for each finished job: the first output of its rule
history/       what changed for each job, for `toksmith why`
run/           of the latest run: each job's status, the forced jobs, the replaced tokenizers
"""

import os
from pathlib import Path

import msgspec

from toksmith.progress import Progress
from toksmith.runtime.plan import JobId, Plan
from toksmith.store.digests import Stamp, digest_json, read_json, read_json_if_whole, write_json


class Record(msgspec.Struct, frozen=True):
    digest: str  # Of the job that it is the record of.
    keys: list[str]  # Of its artifacts.
    stamps: dict[str, Stamp | None]  # Of its job file, and of its artifacts' files in the store.
    placed: dict[str, str]  # File in the results folder -> its fingerprint.
    output: object  # The stage's own `Output`, for later jobs.


class Lookup(msgspec.Struct, frozen=True):
    """An artifact that a job found in the store, or built."""

    label: str
    key: str
    built: bool


class Status(msgspec.Struct, frozen=True):
    """A job writes it as it runs, and once more when it ends."""

    job: JobId
    start: float
    seconds: float
    peak_mb: int
    progress: Progress
    ended: bool = False
    error: str | None = None
    lookups: list[Lookup] = []


class Workspace:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self.plan_file = self.folder / "plan.json"
        self.run_folder = self.folder / "run"
        self.socket_file = self.run_folder / "jobs.socket"  # run_job.py knows this name too.
        self.forced_file = self.run_folder / "forced.json"

    @classmethod
    def of_results(cls, results: str | Path) -> "Workspace":
        name = os.path.relpath(results)
        return cls(Path(".toksmith", "work", name if name.isalnum() else digest_json(name)[:12]))

    def job_file(self, job: str) -> Path:
        return self.folder / "jobs" / f"{job}.json"

    def record_file(self, job: str) -> Path:
        return self.folder / "records" / f"{job}.json"

    def history_file(self, job: str) -> Path:
        return self.folder / "history" / f"{job}.changes.json"

    def status_file(self, job: str) -> Path:
        return self.run_folder / f"{job}.json"

    def find_fatal_signal(self, job: str) -> str | None:
        """Return the name of the signal that terminated the job, as run_job.py recorded it."""
        status_file = self.status_file(job)
        paths = status_file.parent.glob(f"{status_file.name}.SIG*")
        return next((path.suffix[1:] for path in paths if path.stat().st_size), None)

    def record_replacement(self, tokenizer: str, archive_path: Path) -> None:
        write_json(self.run_folder / "replaced" / f"{tokenizer}.path", str(archive_path))

    def read_replacements(self) -> dict[str, str]:
        """Map each tokenizer that the latest run replaced to the archive of its predecessor."""
        paths = sorted(self.run_folder.glob("replaced/*.path"))
        return {path.stem: read_json(path, str) for path in paths}

    def plan(self) -> Plan | None:
        return read_json_if_whole(self.plan_file, Plan)

    def store(self) -> str | None:
        """The store of the latest run, by this release or an earlier one."""
        plan = read_json_if_whole(self.plan_file, dict[str, object])
        return str(plan["store"]) if plan else None

    def record(self, job: str) -> Record | None:
        return read_json_if_whole(self.record_file(job), Record)

    def recorded_jobs(self) -> list[JobId]:
        paths = sorted(self.folder.glob("records/*/*.json"))
        return [JobId(f"{path.parent.name}/{path.stem}") for path in paths]

    def status(self, job: str) -> Status | None:
        return read_json_if_whole(self.status_file(job), Status)

    def statuses(self) -> list[Status]:
        """Of the latest run's jobs, in the order in which they started."""
        found = (read_json_if_whole(path, Status) for path in self.run_folder.glob("*/*.json"))
        return sorted(filter(None, found), key=lambda status: status.start)
