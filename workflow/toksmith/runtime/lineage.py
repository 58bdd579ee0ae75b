"""`toksmith why`: what last made a result change, and where it came from.

Each job keeps a history. When its artifacts' keys change, it notes which of its settings, files,
libraries and code differ from its run before.
"""

import json
from collections.abc import Iterator

import msgspec

from toksmith.errors import ToksmithError, nearest
from toksmith.runtime.plan import JobId, PlannedJob
from toksmith.runtime.runner import Runner
from toksmith.runtime.workspace import Workspace
from toksmith.store.code import CodeVersion
from toksmith.store.digests import read_json_if_whole, write_json

_NAMED_STAGES = ("export", "train", "index", "dataset", "evaluate")  # The first match counts.
_CHANGES_KEPT = 20


class _Change(msgspec.Struct, frozen=True):
    run: int  # The time at which its run was planned.
    previous_run: int  # Equal to `run` for a job's first.
    causes: list[str]


class _History(msgspec.Struct, frozen=True):
    run: int
    settings: dict[str, object]
    sources: dict[str, list[str]]
    code: CodeVersion
    keys: dict[str, str]  # Label -> key.
    changes: list[_Change]


def remember(runner: Runner) -> None:
    path, run = runner.workspace.history_file(runner.file.id), runner.file.planned_at
    before = read_json_if_whole(path, _History)
    keys = {lookup.label: lookup.key for lookup in runner.lookups}
    changes = before.changes[-_CHANGES_KEPT:] if before else [_Change(run, run, [])]
    now = _History(run, runner.file.settings, runner.sources, runner.code, keys, changes)
    if before and (keys != before.keys or not keys):
        changes.append(_Change(run, before.run, list(_differences(before, now, runner.file.id))))
    write_json(path, now)


def lineage(workspace: Workspace, name: str, most: int | None) -> Iterator[str]:
    """`name` is a tokenizer, a dataset or an encoding. Lists are cut to `most` lines."""
    if not (plan := workspace.plan()):
        raise ToksmithError(
            "Nothing has run in this folder. Run the workflow first, or give --results."
        )
    chain = _chain(plan.jobs, name)
    histories = {
        job.id: read_json_if_whole(workspace.history_file(job.id), _History) for job in chain
    }
    yield from _cut(_last_change(name, list(histories.values())), most)
    yield ""
    for job in chain:
        record = workspace.record(job.id)
        yield job.id.in_words + ("" if record and record.digest == job.digest else " (out of date)")
        if history := histories[job.id]:
            yield from _cut(
                [f"  {label}  {key}" for label, key in sorted(history.keys.items())], most
            )
            yield from _cut([f"  source: {path}" for path in sorted(history.sources)], most)


def find_last_causes(workspace: Workspace, name: str) -> list[str]:
    """Return the changes that last rebuilt the named result of the latest plan."""
    plan = workspace.plan()
    assert plan
    paths = [workspace.history_file(job.id) for job in _chain(plan.jobs, name)]
    return _collect_causes([read_json_if_whole(path, _History) for path in paths])


def _chain(jobs: list[PlannedJob], name: str) -> list[PlannedJob]:
    """The job that makes the named result, and then all that it needs."""
    named = {
        job.id.name: job.id
        for stage in _NAMED_STAGES[::-1]
        for job in jobs
        if job.id.stage == stage
    }
    if name not in named:
        raise ToksmithError(f"Nothing is named {name}; {nearest(name, sorted(named))}")
    needed, chain = {named[name]}, []
    for job in reversed(jobs):
        if job.id in needed:
            chain.append(job)
            needed.update(job.needs)
    return chain


def _last_change(name: str, histories: list[_History | None]) -> list[str]:
    if not histories[0]:
        return [f"{name} has not been built yet."]
    if causes := _collect_causes(histories):
        return causes
    last = histories[0].changes[-1]
    if last.previous_run == last.run:
        return [f"{name} has not changed since it was first built."]
    return [f"{name} was made again from the same settings and files."]


def _collect_causes(histories: list[_History | None]) -> list[str]:
    """Return the causes of the first history's latest change, from all of `histories`."""
    if not histories[0]:
        return []
    last = histories[0].changes[-1]
    causes = [
        cause
        for history in filter(None, reversed(histories))
        for change in history.changes
        if last.previous_run < change.run < last.run or change.run == last.run
        for cause in change.causes
    ]
    return list(dict.fromkeys(causes))


def _differences(before: _History, now: _History, job: JobId) -> Iterator[str]:
    for key in dict.fromkeys([*now.settings, *before.settings]):
        if (old := before.settings.get(key)) != (new := now.settings.get(key)):
            yield f"{key} changed from {_shown(old)} to {_shown(new)}"
    for path in sorted(before.sources.keys() | now.sources.keys()):
        if path not in before.sources:
            yield f"{path} was added"
        elif path not in now.sources:
            yield f"{path} was removed"
        elif sorted(before.sources[path]) != sorted(now.sources[path]):
            yield f"{path} changed"
    for library in sorted(before.code.libraries | now.code.libraries):
        old, new = (code.libraries.get(library, "absent") for code in (before.code, now.code))
        if old != new:
            yield f"the library {library} changed from {old} to {new}"
    if before.code.digest != now.code.digest:
        yield f"Toksmith's code for {job.stage} changed"


def _shown(value: object) -> str:
    """As the config would write it."""
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    return "unset" if value is None else json.dumps(value, ensure_ascii=False)[:80]


def _cut(lines: list[str], most: int | None) -> list[str]:
    if most is None or len(lines) <= most:
        return lines
    return [*lines[:most], f"  and {len(lines) - most} more lines (--all shows them)"]
