"""Run one job in this process, and write its status, its history and its record."""

import importlib
import io
import os
import resource
import sys
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path

from toksmith import progress
from toksmith.errors import ToksmithError
from toksmith.process import limit_threads
from toksmith.runtime.failures import cause_of_exception
from toksmith.runtime.lineage import remember
from toksmith.runtime.runner import Runner
from toksmith.runtime.workspace import Status
from toksmith.store.digests import from_json, write_json

_STATUS_SECONDS = 0.25  # After its first minute, a job writes eight times less often.


def run_stage(runner: Runner, record: Path) -> None:
    stage = importlib.import_module(f"toksmith.stages.{runner.file.id.stage}")
    output = stage.run(from_json(runner.file.job, stage.Job), runner)
    remember(runner)
    write_json(record, runner.record(output))


def execute(job_file: Path, record: Path, threads: int, started: float) -> int:
    """Returns the exit status."""
    os.environ["RAYON_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = str(threads)
    limit_threads(threads)
    if isinstance(sys.stdout, io.TextIOWrapper):  # The log is UTF-8 in every locale.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    runner, error = Runner(job_file), None
    reporter = _Reporter(runner, started)
    try:
        run_stage(runner, record)
    except BaseException as failure:  # A panic in a Rust library is no Exception.
        error = cause_of_exception(failure, runner.file)
        if not isinstance(failure, ToksmithError):
            with suppress(OSError):
                traceback.print_exception(failure)
    reporter.end(error)
    with suppress(OSError):  # The log may be on the disk that is full.
        for lookup in runner.lookups:
            print("built" if lookup.built else "reused", lookup.label)
        print(error or "Done.", flush=True)
    return 1 if error else 0


class _Reporter:
    """Keeps the job's status file current, for the display and for the end of the run."""

    def __init__(self, runner: Runner, started: float) -> None:
        self._runner, self._started = runner, started
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._repeat, daemon=True)
        self._thread.start()

    def end(self, error: str | None) -> None:
        self._stop.set()
        self._thread.join()
        self._write(ended=True, error=error)

    def _repeat(self) -> None:
        self._write()
        while not self._stop.wait(_STATUS_SECONDS * (1 if time.time() - self._started < 60 else 8)):
            self._write()

    def _write(self, *, ended: bool = False, error: str | None = None) -> None:
        job, peak = self._runner.file.id, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        status = Status(
            job,
            start=round(self._started, 3),
            seconds=round(time.time() - self._started, 3),
            peak_mb=round(peak * (1 if sys.platform == "darwin" else 1024) / 1e6),
            progress=progress.current(),
            ended=ended,
            error=error,
            lookups=sorted(self._runner.lookups, key=lambda one: one.label) if ended else [],
        )
        with suppress(OSError):
            write_json(self._runner.workspace.status_file(job), status)
