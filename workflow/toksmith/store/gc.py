"""Remove from the store what no results folder and no running job needs."""

import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from toksmith.store.pins import Pinned
from toksmith.store.store import ENTRY_FILE, LAST_USED, Store

_DAY = 86_400
_CLOCK_TICK = 0.02  # File times lag the clock by up to this much.


class Garbage(NamedTuple):
    path: Path
    what: str
    size: int


def collect(
    store: Store, spared: Pinned, *, older_than: float | None, max_size: int | None, dry_run: bool
) -> Iterator[Garbage]:
    """Least recently used first: those unused for `older_than` seconds, and down to `max_size`."""
    now = time.time()
    in_use_since = min(spared.run_starts, default=now)
    for draft in store.root.glob("drafts/*"):
        abandoned = _time(draft) < min(in_use_since, now - _DAY)
        if re.fullmatch("(damaged-)?[0-9a-f]{32}", draft.name) and (
            abandoned or draft.name.startswith("damaged")
        ):
            yield Garbage(draft, "leftover", _size(draft))
            if not dry_run:
                shutil.rmtree(draft, ignore_errors=True)
    sizes = {key: _size(store.path(key)) for key in store.all_keys()}
    total = sum(sizes.values())
    for used, key in sorted((_time(store.path(key) / LAST_USED), key) for key in sizes):
        too_old = older_than is not None and used < now - older_than
        if key in spared.keys or not (too_old or (max_size is not None and total > max_size)):
            continue
        with store.lock(exclusive=True):
            entry = store.entry(key)
            file_names = [*entry.outputs] if entry else _list_read_only_files(store.path(key))
            file_names += [n for n in (ENTRY_FILE, LAST_USED) if (store.path(key) / n).exists()]
            if not file_names or _time(store.path(key) / LAST_USED) >= in_use_since - _CLOCK_TICK:
                continue
            if not dry_run:
                for name in file_names:
                    (store.path(key) / name).unlink(missing_ok=True)
                with suppress(OSError):  # It holds a file that is not ours.
                    store.path(key).rmdir()
        total -= sizes[key]
        yield Garbage(store.path(key), entry.stage if entry else "corrupt", sizes[key])


def _list_read_only_files(directory: Path) -> list[str]:
    """List the outputs of an entry whose entry.json is corrupt: the store writes them read-only."""
    return [path.name for path in directory.glob("*") if path.lstat().st_mode & 0o777 == 0o444]


def _time(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except FileNotFoundError:
        return 0


def _size(folder: Path) -> int:
    with suppress(FileNotFoundError):
        return sum(entry.stat().st_size for entry in os.scandir(folder))
    return 0
