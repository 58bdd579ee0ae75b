"""What a run prints: our display in place of Snakemake's log, and then the summary or the causes.

Snakemake's log file is left whole. So is its console log under -p or --verbose, in a dry run, and
where Toksmith is a module of another workflow.
"""

import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TextIO

import msgspec

from toksmith.errors import ToksmithError
from toksmith.runtime.display import StageDisplay, stage_display
from toksmith.runtime.failures import (
    cause_if_disk_is_full,
    cause_of_absent_file,
    cause_of_failed_job,
)
from toksmith.runtime.plan import JobId, Plan
from toksmith.runtime.replacement import describe_replacements
from toksmith.runtime.session import Session
from toksmith.runtime.workspace import Workspace
from toksmith.store.digests import from_json

_OPENING = ("Workflow has started", "Assuming unrestricted")
_WORTH_TELLING = ("Nothing to be done", "conda environment", "Terminating processes")
# Snakemake's words for a failed job. Ours come last, with the cause.
_REPLACED = (
    *("run_job.py", "test -e", "Exiting because a job", "At least one job did not complete"),
    *("Restored previous version", "Cannot restore"),
)
_FALSE_IN_A_DRY_RUN = "Directory cannot be locked"


class _Summarised(msgspec.Struct):
    summary: str


class Console(logging.Handler):
    """It follows Snakemake's events as a handler, and thins the console's handler as a filter."""

    def __init__(self, workflow: Any, plan: Plan, *, is_module: bool) -> None:
        super().__init__()
        self._workflow, self._plan = workflow, plan
        self._workspace = Workspace.of_results(plan.results)
        self._by_record = {str(self._workspace.record_file(job.id)): job for job in plan.jobs}
        self._failed: dict[JobId, str] = {}  # Each with its cause.
        self._absent: list[Path] = []  # Files that were asked for, and that a tokenizer lacks.
        self._display: StageDisplay | None = None
        self._has_started_a_job = False
        self._signal_pipe: int | None = None
        settings, logger = workflow.output_settings, workflow.logger_manager.logger
        console = next((h for h in logger.handlers if h.name == "DefaultStreamHandler"), None)
        wants_the_log = settings.verbose or settings.printshellcmds or settings.debug_dag
        self._thins = bool(console) and not (is_module or wants_the_log or settings.dryrun)
        self._quiet = any(level.name in ("ALL", "PROGRESS") for level in settings.quiet or ())
        logger.addHandler(self)
        if self._thins:  # On a full disk, each line of the log file would print a traceback.
            logging.raiseExceptions = False
        if console:
            console.addFilter(self._lets_through)

    def watch_signals(self) -> None:
        """Record which signals Snakemake's own handlers receive, for the final message."""
        self._signal_pipe, write_end = os.pipe()
        for descriptor in (self._signal_pipe, write_end):
            os.set_blocking(descriptor, False)
        with suppress(ValueError):  # Snakemake's API may run outside the main thread.
            signal.set_wakeup_fd(write_end, warn_on_full_buffer=False)

    def emit(self, record: logging.LogRecord) -> None:
        event = _event_of(record)
        if not self._is_executing or event not in ("JOB_INFO", "JOB_FINISHED", "JOB_ERROR"):
            return
        self._has_started_a_job = True
        output = self._first_output(record)
        if not (job := self._by_record.get(output)):
            if event == "JOB_ERROR" and self._is_optional_file(record):
                self._absent.append(Path(output))
        elif event == "JOB_INFO":
            self._failed.pop(job.id, None)  # It may be a retry.
            if self._thins and not self._quiet:
                self._display = self._display or self._new_display()
                self._display.started(job.id)
        elif event == "JOB_ERROR":
            self._failed[job.id] = cause_of_failed_job(job, self._workspace, self._plan)
            if self._display:
                self._display.failed(job.id)
        elif self._display:
            self._display.finished(job.id)

    def conclude(self, session: Session) -> None:
        """The last lines of a run are its summary, or else what went wrong."""
        if self._display:
            self._display.stop()
        problems = list(self._problems())
        summaries = [job for job in self._plan.jobs if job.id.stage in ("report", "model", "index")]
        for planned in sorted(summaries, key=lambda job: job.id.stage != "report"):
            if (record := self._workspace.record(planned.id)) and record.digest == planned.digest:
                _print_block(from_json(record.output, _Summarised).summary, sys.stdout)
        _print_block("\n".join(self._describe_earlier_results(session)), sys.stdout)
        has_finished = self._has_started_a_job and not list(self._workflow.dag.needrun_jobs())
        try:
            session.close(succeeded=has_finished and not problems)
        except (ToksmithError, OSError) as error:
            if not problems:
                problems.append(
                    cause_if_disk_is_full(self._plan) or f"run.json was not saved: {error}"
                )
        for problem in problems:
            _print_block(problem, sys.stderr)

    def _describe_earlier_results(self, session: Session) -> Iterator[str]:
        directory, earlier = session.results.folder, session.list_earlier_results()
        yield from describe_replacements(self._workspace, directory)
        if earlier.stale:
            names = ", ".join(earlier.stale).replace("report.html", "report.html and its tables")
            yield f"From an earlier run, not updated by this one, in {directory}: {names}."
        if earlier.unnamed:
            yield (
                f"Kept in {directory}, although this config does not name them: "
                f"{', '.join(earlier.unnamed)}. `toksmith clean` removes them."
            )

    @property
    def _is_executing(self) -> bool:
        workflow = self._workflow
        return bool(workflow.executor_plugin) and not (workflow.dryrun or workflow.touch)

    @cached_property
    def _outputs(self) -> dict[int, str]:
        """Snakemake's number for each job that it will run -> that job's first output."""
        return {
            job.jobid: str(job.output[0]) for job in self._workflow.dag.needrun_jobs() if job.output
        }

    def _first_output(self, record: logging.LogRecord) -> str:
        return self._outputs.get(getattr(record, "jobid", getattr(record, "job_id", -1)), "")

    def _new_display(self) -> StageDisplay:
        will_run = set(self._outputs.values())
        jobs = [job for record, job in self._by_record.items() if record in will_run]
        return stage_display(jobs, self._workspace)

    def _is_optional_file(self, record: logging.LogRecord) -> bool:
        """Is it the failure of the rule `optional_file`?"""
        in_results = self._first_output(record).startswith(
            str(Path(self._plan.results, "tokenizers"))
        )
        return in_results and str(vars(record)["shellcmd"]).startswith("test -e")

    def _lets_through(self, record: logging.LogRecord) -> bool:
        text = str(record.msg)
        if self._workflow.dryrun and _FALSE_IN_A_DRY_RUN in text:
            return False
        if not self._thins:
            return True
        if not self._is_executing:
            return not text.startswith(_OPENING)
        if _event_of(record) == "JOB_ERROR":
            return not (
                self._first_output(record) in self._by_record or self._is_optional_file(record)
            )
        if record.levelno < logging.WARNING and not any(part in text for part in _WORTH_TELLING):
            return False
        if any(part in text for part in _REPLACED):
            return False
        if self._display and _event_of(record) in (None, "ERROR"):
            self._display.print(text)  # The console's handler would write across the live display.
            return False
        return True

    def _problems(self) -> Iterator[str]:
        """Jobs that failed for one cause are told once."""
        for cause, job in {cause: job for job, cause in self._failed.items()}.items():
            yield f"Error in {job.in_words}: {cause}"
        yield from map(cause_of_absent_file, dict.fromkeys(self._absent))
        if signal_name := self._read_stop_signal():
            yield f"The run was stopped by {signal_name}. Run the same command to resume."

    def _read_stop_signal(self) -> str | None:
        assert self._signal_pipe is not None
        with suppress(BlockingIOError):
            for number in os.read(self._signal_pipe, 1024):
                if number in (signal.SIGINT, signal.SIGTERM):
                    return signal.Signals(number).name
        return None


def _print_block(text: str, stream: TextIO) -> None:
    """Print any text after an empty line, escaping what the stream's encoding lacks."""
    if text:
        encoding = stream.encoding or "utf-8"
        printable = text.encode(encoding, "backslashreplace").decode(encoding)
        print(f"\n{printable}", file=stream, flush=True)


def _event_of(record: logging.LogRecord) -> str | None:
    return getattr(getattr(record, "event", None), "name", None)
