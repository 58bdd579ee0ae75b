"""A run's progress, stage by stage: live on a terminal, and a line for each stage elsewhere."""

import sys
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from humanfriendly import format_size

from toksmith import progress
from toksmith.progress import Progress
from toksmith.runtime.plan import JobId, PlannedJob
from toksmith.runtime.workspace import Status, Workspace

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.table import Table

_REFRESHES_A_SECOND = 4


class _Speedometer:
    """The rate over the last quarter of the time. The first merges are far slower than the rest."""

    def __init__(self) -> None:
        self._seen: deque[tuple[float, int]] = deque([(0, 0)])

    def rate(self, seconds: float, done: int) -> float:
        if done < self._seen[-1][1]:  # The work has entered another phase.
            self._seen.clear()
        self._seen.append((seconds, done))
        while len(self._seen) > 2 and self._seen[1][0] < min(0.75 * seconds, seconds - 1):
            self._seen.popleft()
        since, done_then = self._seen[0]
        return (done - done_then) / (seconds - since) if seconds > since else 0


@dataclass
class _Stage:
    name: str
    jobs: list[PlannedJob] = field(default_factory=list)
    running: set[JobId] = field(default_factory=set)
    finished: dict[JobId, Status | None] = field(default_factory=dict)
    failed: set[JobId] = field(default_factory=set)
    speedometer: _Speedometer = field(default_factory=_Speedometer)
    start: float | None = None
    end: float | None = None

    @property
    def seconds(self) -> float:
        return (self.end or time.monotonic()) - self.start if self.start else 0

    def progress(self, workspace: Workspace) -> Progress:
        """A job that has not reported yet counts with the size that was planned for it."""
        reported = []
        for job in self.jobs:
            status = (
                workspace.status(job.id) if job.id in self.running else self.finished.get(job.id)
            )
            known = status and (status.progress.total or status.ended)
            reported.append(status.progress if status and known else Progress(0, job.size))
        unit = next((one.unit for one in reported if one.done < one.total), None)
        unit = unit or max(reported, key=lambda one: one.total).unit
        alike = [one for one in reported if one.unit == unit]
        return Progress(sum(one.done for one in alike), sum(one.total for one in alike), unit)


class StageDisplay:
    """The plain display. It writes a line when a stage ends."""

    def __init__(self, jobs: Sequence[PlannedJob], workspace: Workspace) -> None:
        self._workspace = workspace
        self._stages: dict[str, _Stage] = {}
        for job in jobs:
            self._stages.setdefault(job.id.stage, _Stage(job.id.stage)).jobs.append(job)

    def started(self, job: JobId) -> None:
        stage = self._stages[job.stage]
        stage.start, stage.end = stage.start or time.monotonic(), None
        stage.running.add(job)
        stage.failed.discard(job)

    def finished(self, job: JobId) -> None:
        stage = self._stages[job.stage]
        stage.finished[job] = self._workspace.status(job)
        stage.running.discard(job)
        if len(stage.finished) == len(stage.jobs):
            stage.end = time.monotonic()
            self._ended(stage)

    def failed(self, job: JobId) -> None:
        stage = self._stages[job.stage]
        stage.failed.add(job)
        stage.running.discard(job)
        if not stage.running:
            stage.end = time.monotonic()

    def print(self, text: str) -> None:
        print(text, file=sys.stderr, flush=True)

    def stop(self) -> None:
        pass

    def _ended(self, stage: _Stage) -> None:
        made = stage.progress(self._workspace)
        lookups = [one for status in stage.finished.values() if status for one in status.lookups]
        if lookups and not any(lookup.built for lookup in lookups):
            what = "from the store"
        else:
            what = _amount(made.done, made.unit) if made.done else ""
        self.print(f"{stage.name:9}{_duration(stage.seconds):>9}  {what}".rstrip())


class _LiveDisplay(StageDisplay):
    def __init__(self, jobs: Sequence[PlannedJob], workspace: Workspace) -> None:
        from rich.console import Console
        from rich.live import Live

        super().__init__(jobs, workspace)
        self._live = Live(
            console=Console(stderr=True),
            get_renderable=self._table,
            refresh_per_second=_REFRESHES_A_SECOND,
        )
        self._live.start()

    def print(self, text: str) -> None:
        self._live.console.out(text, highlight=False)

    def stop(self) -> None:
        self._live.stop()

    def _ended(self, stage: _Stage) -> None:
        pass

    def _table(self) -> "Table":
        return _grid([self._row(stage) for stage in self._stages.values()])

    def _row(self, stage: _Stage) -> list["RenderableType"]:
        made, seconds, name = stage.progress(self._workspace), stage.seconds, stage.name
        if len(stage.jobs) > 1:
            name += f" {len(stage.finished)}/{len(stage.jobs)}"
        if stage.failed:
            return [name, _bar(0, 1), "failed"]
        if not stage.start:
            return [name, _bar(0, 1)]
        if not stage.end:
            return [name, *_running(made, seconds, stage.speedometer.rate(seconds, made.done))]
        amount = _amount(made.done, made.unit) if made.done else ""
        return [name, _bar(1, 1), amount, _rate(made.done / seconds, made.unit), _duration(seconds)]


def stage_display(jobs: Sequence[PlannedJob], workspace: Workspace) -> StageDisplay:
    return (_LiveDisplay if sys.stderr.isatty() else StageDisplay)(jobs, workspace)


@contextmanager
def showing_progress(title: str) -> Iterator[None]:
    """On a terminal or in a notebook, a live row for the work that this process reports."""
    if not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        yield
        return
    from rich.console import Console
    from rich.live import Live

    start, speedometer = time.monotonic(), _Speedometer()

    def row() -> "Table":
        made, seconds = progress.current(), time.monotonic() - start
        return _grid([[title, *_running(made, seconds, speedometer.rate(seconds, made.done))]])

    with Live(console=Console(stderr=True), get_renderable=row, transient=True):
        yield


def _running(made: Progress, seconds: float, rate: float) -> list["RenderableType"]:
    """A bar, the amount, the rate, and the time left. Work of unknown size shows the time spent."""
    done, total, unit = made
    if not total:
        return [_bar(0, None), _amount(done, unit) if done else "", "", _duration(seconds)]
    amount = f"{_amount(done, unit if unit == 'bytes' else '')} of {_amount(total, unit)}"
    left = f"{_duration((total - done) / rate)} left" if rate and done < total else ""
    return [_bar(done, total), amount, _rate(rate, unit), left or _duration(seconds)]


def _bar(done: int, total: int | None) -> "RenderableType":
    from rich.progress_bar import ProgressBar

    return ProgressBar(total, done, width=10)


def _rate(rate: float, unit: str) -> str:
    return f"{_amount(rate, unit if unit == 'bytes' else '')}/s" if rate else ""


def _grid(rows: list[list["RenderableType"]]) -> "Table":
    from rich.table import Table

    table = Table.grid(padding=(0, 2))
    for row in rows:
        table.add_row(*row)
    for column in table.columns:
        column.no_wrap = True
    return table


def _amount(count: float, unit: str) -> str:
    return str(format_size(int(count))) if unit == "bytes" else f"{count:,.0f} {unit}".rstrip()


def _duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, seconds = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
