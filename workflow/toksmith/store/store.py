"""The content-addressed store. An entry is a folder of read-only files, and entry.json.

entries/ab/abcd.../   published by one rename
drafts/               entries being built, and damaged ones set aside
folders/              the results folders that use this store, for `gc`
hub/                  the commit last used for each Hub name, for new projects that are offline
"""

import fcntl
import os
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from toksmith.store.digests import (
    as_json,
    digest_json,
    digests_in,
    from_json,
    has_digest,
    is_sealed,
    read_json_if_whole,
    unique_name,
    write_sealed,
)

FORMAT = 1
ENTRY_FILE, LAST_USED = "entry.json", "last-used"


class Origin(msgspec.Struct, frozen=True):
    """All that an entry's bytes depend on. Its digest is the entry's key."""

    format: int
    stage: str
    code: str
    libraries: dict[str, str]
    settings: object
    inputs: object


class Entry(Origin, frozen=True):
    key: str
    outputs: dict[str, str]  # File -> digest.
    facts: object  # What the build returned.


class Store:
    def __init__(self, root: str | Path) -> None:
        self.root = Path(root)

    def path(self, key: str) -> Path:
        return self.root / "entries" / key[:2] / key

    def all_keys(self) -> list[str]:
        return sorted(path.name for path in self.root.glob("entries/??/" + "[0-9a-f]" * 32))

    def entry(self, key: str) -> Entry | None:
        """None if entry.json is missing, or is not what was written."""
        fields = read_json_if_whole(self.path(key) / ENTRY_FILE, dict[str, object])
        if not fields or not is_sealed(fields) or fields.get("key") != key:
            return None
        try:
            entry = from_json(fields, Entry)
        except msgspec.ValidationError:
            return None
        # Anyone who can write to the store can compute a seal, so no name may leave the entry.
        return entry if all("/" not in name for name in entry.outputs) else None

    def damaged_files(self, key: str) -> list[str]:
        if not (entry := self.entry(key)):
            return [ENTRY_FILE]
        outputs = entry.outputs.items()
        return [name for name, digest in outputs if not has_digest(self.path(key) / name, digest)]

    def mark_used(self, key: str) -> None:
        """Reset the age by which `gc` selects the entry."""
        with suppress(FileNotFoundError):
            os.utime(self.path(key) / LAST_USED)

    def find(self, origin: Origin) -> Entry | None:
        """A damaged entry is set aside, and counts as absent."""
        key = digest_json(origin)
        with self.lock(exclusive=False):
            if not self.path(key).exists():
                return None
            self.mark_used(key)
        if self.damaged_files(key):
            self.set_aside(key)
            return None
        return self.entry(key)

    def build(self, origin: Origin, fill: Callable[[Path], object], *, replace: bool) -> Entry:
        """If the entry exists by the time that this one is built, it stays, unless `replace`."""
        key, draft = digest_json(origin), self.folder("drafts") / unique_name()
        self._make(draft)
        try:
            facts = as_json(fill(draft))
            outputs = digests_in(draft)
            entry = Entry(**msgspec.structs.asdict(origin), key=key, outputs=outputs, facts=facts)
            write_sealed(draft / ENTRY_FILE, entry)
            for path in draft.iterdir():
                path.chmod(0o444)
            (draft / LAST_USED).touch()
            (draft / LAST_USED).chmod(0o666)
            self.folder("entries", key[:2])
            if replace and digest_json(self.entry(key)) != digest_json(entry):
                self.set_aside(key)
            try:
                draft.rename(self.path(key))
            except OSError:
                if theirs := self.find(origin):
                    return theirs
                draft.rename(self.path(key))
            return entry
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def set_aside(self, key: str) -> None:
        with suppress(FileNotFoundError):
            self.path(key).rename(self.folder("drafts") / f"damaged-{unique_name()}")

    def folder(self, *parts: str) -> Path:
        """A folder of the store, made if need be."""
        path = self.root
        path.mkdir(parents=True, exist_ok=True)
        for part in parts:
            path /= part
            if not path.is_dir():
                # Named last, so that no other user finds it before it is open to them.
                self._make(new := path.with_name(f".{unique_name()}"))
                try:
                    new.rename(path)
                except OSError:
                    new.rmdir()
        return path

    @contextmanager
    def lock(self, *, exclusive: bool) -> Iterator[None]:
        """Look-ups share this lock; `gc` holds it alone while it decides on one entry."""
        descriptor = os.open(self.folder(), os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH)
            yield
        finally:
            os.close(descriptor)

    def _make(self, path: Path) -> None:
        """Whoever may write to the store's root may write to its folders, whatever the umask."""
        path.mkdir()
        path.chmod(stat.S_IMODE(self.root.stat().st_mode) & ~stat.S_ISVTX)
