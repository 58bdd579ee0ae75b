"""A results folder: the ledger of what Toksmith wrote there, and placing and removing files.

The ledger is .toksmith/written/ in the folder, so it moves with the results. Each writer adds a
page of its own before it touches a file. So jobs need no lock, and a killed job's files are known.
"""

import fcntl
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from toksmith.errors import ToksmithError
from toksmith.runtime.plan import JobId
from toksmith.store.artifacts import StoredFile
from toksmith.store.digests import read_json_if_whole, unique_name, write_json
from toksmith.store.ownership import (
    Written,
    fingerprint,
    install,
    is_ours,
    quick_fingerprint,
    staging,
)

RUN_FILE = "run.json"
_SHARDS_FORMAT = 2
_NAMED_CATEGORIES = ("tokenizers", "models", "datasets", "encoded")
_REPORT = "report.html"


def log_of(job: JobId) -> str:
    return f"logs/{job}.log"


def get_result_name(file_name: str) -> str | None:
    """Return the result that a file is part of, or None for a log or run.json.

    `encoded/ids/validation/a.bin` is part of `encoded/ids`, and `metrics.csv` of `report.html`.
    """
    top, *nested = file_name.split("/")
    if top in ("logs", RUN_FILE):
        return None
    if not nested:
        return _REPORT
    return f"{top}/{nested[0]}" if top in _NAMED_CATEGORIES else top


def is_named_result(result_name: str) -> bool:
    """Return whether the result is a tokenizer, a model, a dataset or an encoding."""
    return result_name.partition("/")[0] in _NAMED_CATEGORIES


class Staged:
    """The files that are about to become one folder of the results."""

    def __init__(self, folder: Path, destination: Path) -> None:
        self.folder, self._destination = folder, destination
        self.shared: dict[str, StoredFile] = {}

    def share(self, file: StoredFile) -> None:
        """A real file that `cp -r` copies whole. On the store's disk it takes no more space."""
        try:
            os.link(file.location, self.folder / file.name)
        except OSError:
            shutil.copy2(file.checked(), self.folder / file.name)
        self.shared[file.name] = file

    def copy(self, file: StoredFile) -> None:
        shutil.copyfile(file.checked(), self.folder / file.name)

    def link(self, name: str, file: StoredFile) -> None:
        """A link stays good if the project moves, with the store or away from a shared one."""
        target = file.location.resolve()
        if not os.path.isabs(file.store):
            target = Path(os.path.relpath(target, self._destination.resolve()))
        (self.folder / name).symlink_to(target)

    def fingerprint(self, path: Path) -> str:
        file = self.shared.get(path.name)
        return quick_fingerprint(path, file.digest) if file else str(fingerprint(path))


class Results:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self.hidden = self.folder / ".toksmith"
        self.placed: dict[str, str] = {}  # What this object placed: file -> fingerprint.
        self.shared: list[StoredFile] = []

    def written(self) -> dict[str, set[str]]:
        written: dict[str, set[str]] = {}
        for page in self._pages():
            for name, known in (read_json_if_whole(page, dict[str, list[str]]) or {}).items():
                if not os.path.isabs(name) and ".." not in Path(name).parts:
                    written.setdefault(name, set()).update(known)
        return written

    def note(self, written: Written) -> None:
        page = {name: sorted(known) for name, known in written.items()}
        write_json(self.hidden / "written" / f"{unique_name()}.json", page)

    @contextmanager
    def placing(self, subfolder: str = "") -> Iterator[Staged]:
        """What is staged replaces all our files in `subfolder`. At the top, it is only added."""
        destination = self.folder / subfolder
        prefix = f"{subfolder}/" if subfolder else ""
        with staging(self.hidden / "staging") as folder:
            yield (staged := Staged(folder, destination))
            new = {prefix + path.name: staged.fingerprint(path) for path in folder.iterdir()}
            self.shared += staged.shared.values()
            earlier = {
                name.removeprefix(prefix): known
                for name, known in self.written().items()
                if os.path.dirname(name) == subfolder
            }
            note = partial(self.note, {name: [mark] for name, mark in new.items()})
            install(folder, destination, earlier, earlier if subfolder else (), before=note)
            self.placed |= new

    def place_shards(self, subfolder: str, shards: Mapping[str, StoredFile]) -> None:
        """Link shards of text under these names, with a manifest that stands for them in rules."""
        with self.placing(subfolder) as staged:
            for name, file in shards.items():
                staged.link(name, file)
            digests = {name: shards[name].digest for name in sorted(shards)}
            manifest = {"made_by": "toksmith", "format": _SHARDS_FORMAT, "outputs": digests}
            write_json(staged.folder / "manifest.json", manifest, indent=2)

    def list_result_names(self) -> list[str]:
        """List the results of which the ledger has a file that still exists."""
        names: set[str] = set()
        for file_name in self.written():
            name = get_result_name(file_name)
            if name and name not in names and os.path.lexists(self.folder / file_name):
                names.add(name)
        return sorted(names)

    def remove_files(self, file_names: Iterable[str]) -> None:
        """Remove those that Toksmith wrote and that are unedited, and directories left empty."""
        written = self.written()
        for name in file_names:
            if is_ours(self.folder, name, written):
                (self.folder / name).unlink(missing_ok=True)
                with suppress(OSError):
                    for parent in Path(name).parents[:-1]:
                        (self.folder / parent).rmdir()

    def acquire_lock(self) -> BinaryIO:
        """Take an exclusive flock, which is released when the file or the process closes."""
        self.hidden.mkdir(parents=True, exist_ok=True)
        lock = open(self.hidden / "lock", "ab")  # noqa: SIM115
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            lock.close()
            if isinstance(error, BlockingIOError):
                raise ToksmithError(
                    f"Another run is writing to {self.folder}. Wait for it, or stop it."
                ) from None
            raise ToksmithError(
                f"{self.folder} cannot be locked: {error.strerror}. Set `results` to a directory "
                "on a file system that supports flock."
            ) from None
        return lock

    def compact_ledger(self, current: Mapping[str, str]) -> None:
        """Merge the ledger's pages. `current` maps a file to its only valid fingerprint.

        The caller must hold the lock, and no job may be running.
        """
        pages, written = self._pages(), self.written()
        remaining = {
            name: {current[name]} if name in current else known
            for name, known in written.items()
            if os.path.lexists(self.folder / name)
        }
        self.note(remaining)
        for page in pages:
            page.unlink()
        shutil.rmtree(self.hidden / "staging", ignore_errors=True)

    def _pages(self) -> list[Path]:
        return list(self.hidden.glob("written/*.json"))
