"""Results folders of release 0.1.0, which kept no ledger: work out which files are ours."""

import os
import shutil
from pathlib import Path

import msgspec

from toksmith.runtime.results import RUN_FILE, Results
from toksmith.runtime.workspace import Workspace
from toksmith.store.digests import read_json_if_whole
from toksmith.store.ownership import ANY_CONTENT, Written, fingerprint, written_by_manifest

_INDEX = ".toksmith-folders.json"  # It lists the sub-folders that 0.1.0 wrote to.
_REPORT_FILES = (
    *("report.html", "metrics.csv", "metrics.parquet", "config.yaml"),
    *("accounts.csv", "skipped.csv", "weak_tokens.csv", RUN_FILE),
)
_STAGES = (
    *("discover", "sample", "shard", "holdout", "parallel", "fetch", "count", "train"),
    *("export", "evaluate", "report", "check", "encode", "index"),
)


class _Receipt(msgspec.Struct):
    placed: dict[str, str]  # Path -> digest.


def written_by_0_1(results: Path, workspace: Workspace) -> Written:
    """A receipt or a manifest shows whether a file was edited. With neither, it counts as ours."""
    folders = read_json_if_whole(results / _INDEX, list[str])
    if folders is None:
        return {}
    written: dict[str, list[str]] = {}

    def adopt(path: Path) -> None:
        if mark := fingerprint(path):
            written[os.path.relpath(path, results)] = [mark]

    for name in (_INDEX, *_REPORT_FILES):
        adopt(results / name)
    for folder in folders:
        for path in (results / folder).glob("*"):
            if path.is_symlink() and "entries" in path.readlink().parts:
                adopt(path)
        for name, known in written_by_manifest(results / folder / "manifest.json").items():
            written[f"{folder}/{name}"] = list(known)
    for path in workspace.folder.glob("receipts/*/*.json"):
        for file, digest in (read_json_if_whole(path, _Receipt) or _Receipt({})).placed.items():
            if not os.path.islink(file):
                written[os.path.relpath(file, results)] = [digest]
    for stage in _STAGES:
        for log in results.glob(f"logs/{stage}/*.log"):
            written[os.path.relpath(log, results)] = [ANY_CONTENT]
    return written


def every_file_written(results: Path) -> Written:
    """By this release or by 0.1.0. It only reads."""
    return {**written_by_0_1(results, Workspace.of_results(results)), **Results(results).written()}


def upgrade(results: Results, workspace: Workspace) -> None:
    if written := written_by_0_1(results.folder, workspace):
        results.note(written)
        (results.folder / _INDEX).unlink()
        for bookkeeping in ("recipes", "receipts", "history", "outcomes"):
            shutil.rmtree(workspace.folder / bookkeeping, ignore_errors=True)
