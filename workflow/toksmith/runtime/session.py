"""One run in one results folder: what happens before its first job and after its last.

Before, it takes the lock and writes the job file of each job that is due. Snakemake then finds
those files newer than the rules' outputs, and runs what the targets need. After, the session
updates the pins and lists the results that this run did not produce. It removes no result.
"""

import shutil
import time
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

import msgspec

from toksmith.errors import ToksmithError
from toksmith.runtime.plan import JobFile, JobId, Plan, PlannedJob
from toksmith.runtime.results import RUN_FILE, Results, get_result_name, is_named_result, log_of
from toksmith.runtime.retention import LATEST_RUN, Retention, read_retention
from toksmith.runtime.upgrade import upgrade
from toksmith.runtime.workspace import Record, Workspace
from toksmith.store.digests import stamp, write_json
from toksmith.store.ownership import ANY_CONTENT, has_fingerprint, require_ours
from toksmith.store.pins import Pin, find_linked_keys
from toksmith.store.store import Store


class EarlierResults(NamedTuple):
    """The results that an earlier run wrote and that this run left as they were."""

    stale: list[str]  # They do not follow from the current config.
    unnamed: list[str]  # The current config has no entry for them.


class _Row(msgspec.Struct):
    """Of run.json."""

    stage: str
    name: str
    status: str
    start: float
    seconds: float
    peak_mb: int


def due_jobs(plan: Plan) -> list[JobId]:
    """The jobs whose record is missing, is another job's, or names a file that has changed."""
    workspace = Workspace.of_results(plan.results)

    def is_current(job: PlannedJob) -> bool:
        record = workspace.record(job.id)
        if not record or record.digest != job.digest:
            return False
        placed = record.placed.items()  # By content, because Snakemake touches its outputs.
        return all(stamp(path) == known for path, known in record.stamps.items()) and all(
            has_fingerprint(Path(plan.results, name), [known]) for name, known in placed
        )

    return [job.id for job in plan.jobs if not is_current(job)]


def write_job_files(files: Collection[JobFile], workspace: Workspace) -> None:
    now = time.time_ns()
    for file in files:
        write_json(workspace.job_file(file.id), msgspec.structs.replace(file, planned_at=now))


class Session:
    def __init__(
        self,
        plan: Plan,
        files: Mapping[JobId, JobFile],
        forced: Collection[JobId] = (),
        *,
        is_demo: bool = False,
    ) -> None:
        """The `forced` jobs build their artifacts anew, even if the store has them."""
        self.plan, self.results = plan, Results(plan.results)
        self.workspace = Workspace.of_results(plan.results)
        self._logs = [log_of(job.id) for job in plan.jobs]
        self._result_jobs = {
            name: job.id
            for job in plan.jobs
            for name in filter(None, map(get_result_name, job.results))
        }
        if self.results.folder.is_file():
            raise ToksmithError(f"{self.results.folder} is a file. Set `results` to a folder.")
        self._lock = self.results.acquire_lock()
        try:
            upgrade(self.results, self.workspace)
            self._require_ownership()
            self._begin_retention(is_demo)
            self._begin(files, forced)
        except BaseException:
            self._lock.close()
            raise

    def list_earlier_results(self) -> EarlierResults:
        digests, earlier = {job.id: job.digest for job in self.plan.jobs}, EarlierResults([], [])
        for name in self.results.list_result_names():
            if job := self._result_jobs.get(name):
                record = self.workspace.record(job)
                if not record or record.digest != digests[job]:
                    earlier.stale.append(name)
            else:
                earlier.unnamed.append(name)
        return earlier

    def close(self, *, succeeded: bool) -> None:
        """Pin what the run used. Only a run that `succeeded` unpins what it has replaced."""
        with self._lock:
            records = self._keep_current_records()
            used_keys = {key for record in records.values() for key in record.keys}
            current_results = [name for name, job in self._result_jobs.items() if job in records]
            self._retention.set_keys(current_results, used_keys)
            self._retention.set_keys(
                [LATEST_RUN], used_keys if succeeded else used_keys | self._pin.keys
            )
            self._pin.close(self._retention.save(self.results))
            with self.results.placing() as staged:
                write_json(staged.folder / RUN_FILE, {"jobs": self._rows()}, indent=1)
            if succeeded:
                logs = {name for name in self.results.written() if name.startswith("logs/")}
                self.results.remove_files(logs.difference(self._logs))
            current = {name: mark for r in records.values() for name, mark in r.placed.items()}
            self.results.compact_ledger(current | self.results.placed)
            self._running.write_bytes(b"")

    def _require_ownership(self) -> None:
        """Refuse the run if a file that it may replace was edited, or is not Toksmith's."""
        written = self.results.written()
        replaceable = [name for name in written if get_result_name(name) in self._result_jobs]
        planned = [name for job in self.plan.jobs for name in job.results]
        require_ours(self.results.folder, [*replaceable, *planned, *self._logs, RUN_FILE], written)

    def _begin_retention(self, is_demo: bool) -> None:
        existing = self.results.list_result_names()
        configured = list(filter(is_named_result, self._result_jobs))
        # Earlier releases kept only the latest config's results, so their names identify it.
        has_same_names = set(existing) == self._result_jobs.keys()
        retention = read_retention(self.results) or Retention(is_demo=has_same_names)
        if is_demo and existing and not retention.is_demo:
            raise ToksmithError(
                f"No config was given, and the demo would overwrite another config's results in "
                f"{self.results.folder}. Pass that config, as in `toksmith run my.yaml` or "
                "`--configfile my.yaml`. To run the demo, add `--config results=demo`."
            )
        self._pin = Pin(Store(self.plan.store), self.results.folder)
        # After a kill or an upgrade, it is unknown which of these entries a result depends on.
        follows_kill = self._pin.follows_killed_run
        if unknown := [name for name in existing if follows_kill or name not in retention.owners]:
            records = filter(None, map(self.workspace.record, self.workspace.recorded_jobs()))
            self._pin.keys |= {key for record in records for key in record.keys}
            self._pin.keys |= find_linked_keys(self.results.folder)
            retention.set_keys(unknown, self._pin.keys)
        retention.is_demo, retention.configured_results = is_demo, configured
        self._pin.add_keys(retention.save(self.results))
        self._retention = retention

    def _begin(self, files: Mapping[JobId, JobFile], forced: Collection[JobId]) -> None:
        self.results.note(dict.fromkeys(self._logs, (ANY_CONTENT,)))
        shutil.rmtree(self.workspace.run_folder, ignore_errors=True)
        write_json(self.workspace.forced_file, list(forced))
        write_json(self.workspace.plan_file, self.plan)
        self.due = due_jobs(self.plan)
        write_job_files([files[job] for job in self.due], self.workspace)
        self._running = self.workspace.folder / "lock"  # It holds text while a run is live.
        self.follows_a_killed_run = self._running.exists() and bool(self._running.read_bytes())
        self._running.write_bytes(b"running\n")

    def _keep_current_records(self) -> dict[JobId, Record]:
        digests, records = {job.id: job.digest for job in self.plan.jobs}, {}
        for job in self.workspace.recorded_jobs():
            record = self.workspace.record(job)
            if record and record.digest == digests.get(job):
                records[job] = record
            else:
                self.workspace.record_file(job).unlink()
            if job not in digests:
                self.workspace.job_file(job).unlink(missing_ok=True)
        return records

    def _rows(self) -> list[_Row]:
        return [
            _Row(
                status.job.stage,
                lookup.label,
                "built" if lookup.built else "reused",
                status.start,
                status.seconds,
                status.peak_mb,
            )
            for status in self.workspace.statuses()
            for lookup in status.lookups
        ]
