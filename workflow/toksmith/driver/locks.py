"""Restrict Snakemake's unlocking to the lock files of one results directory.

Snakemake deletes its whole lock directory, both on --unlock and at the end of every run, although
other live workflows in the same working directory have their locks there.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any


def isolate_locks(persistence: Any, workspace_directory: Path) -> None:
    """Remove the stale locks of this workspace now, and only its own locks when the run ends.

    The caller holds the flock of the results directory, so no live run shares the workspace.
    """
    lock_directory = persistence.path / "locks"
    if not lock_directory.is_dir():  # The locks are in a database, and only --unlock clears them.
        return
    marker = f"{workspace_directory}/"

    def remove_own_locks() -> None:
        for path in lock_directory.glob("*.lock"):
            with suppress(FileNotFoundError):
                if any(line.startswith(marker) for line in _read_lines(path)):
                    path.unlink()

    def add_marker(list_files: Callable[[], Iterable[str]]) -> Callable[[], list[str]]:
        """In a module, a lock file may otherwise list only the outputs of the user's rules."""
        return lambda: [marker, *list_files()]

    remove_own_locks()
    persistence.all_inputfiles = add_marker(persistence.all_inputfiles)
    persistence.all_outputfiles = add_marker(persistence.all_outputfiles)
    persistence.unlock = remove_own_locks


def _read_lines(path: Path) -> list[str]:
    return path.read_text(errors="replace").splitlines()
