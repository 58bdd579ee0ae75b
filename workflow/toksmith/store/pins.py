"""Each results folder tells the store which entries it stands on, so that `gc` spares them.

A pin is folders/ID.json in the store. The results folder holds the ID in a token file, which is
hard-linked to folders/ID.token. If the folder is no longer at its path, the count of links still
tells whether it was moved or deleted.
"""

import os
import socket
from contextlib import suppress
from pathlib import Path

import msgspec

from toksmith.errors import NO_SPACE_ERRNOS, ToksmithError
from toksmith.store.digests import digest_json, read_json_if_whole, unique_name, write_json
from toksmith.store.store import Store

_TOKEN_PREFIX = ".toksmith/pin"  # A results directory has a token for each store that it has used.


class _Pin(msgspec.Struct):
    results: str
    keys: list[str]
    host: str
    process: int | None  # While a run is live, and after it was killed.
    from_store: str | None = None  # The way from the store to the folder. 0.1.0 kept none.


class Pinned(msgspec.Struct):
    keys: set[str]
    run_starts: list[float]  # Whatever was used since one of these may be in use.
    missing: list[str]  # Results folders that may have moved or may have been deleted.


class Pin:
    """Until it is closed, all that is used from now on counts as pinned too."""

    def __init__(self, store: Store, results: Path) -> None:
        self._store, self._results = store, results.resolve()
        self._from_store = os.path.relpath(self._results, store.root.resolve())
        try:
            store.folder("drafts")
            directory = store.folder("folders")
            token_name, earlier = self._find_earlier_pin(directory)
            self._path = directory / f"{token_name or self._create_token(directory)}.json"
            from_0_1 = directory / f"{digest_json(str(self._results))}.json"
            earlier = earlier or read_json_if_whole(from_0_1, _Pin)
            self.keys = set(earlier.keys if earlier else ())
            self.follows_killed_run = bool(earlier and earlier.process)
            self._write(self.keys, os.getpid())
            from_0_1.unlink(missing_ok=True)
        except OSError as error:
            if error.errno in NO_SPACE_ERRNOS:
                raise
            raise ToksmithError(
                f"The store {store.root} cannot be written: {error.strerror}. "
                "Fix that, or set `store`."
            ) from None

    def add_keys(self, keys: set[str]) -> None:
        self.keys |= keys
        self._write(self.keys, os.getpid())

    def close(self, keys: set[str]) -> None:
        """Pin exactly `keys`. The age of every other entry that was pinned starts now."""
        for key in self.keys - keys:
            self._store.mark_used(key)
        self._write(keys, None)

    def _find_earlier_pin(self, directory: Path) -> tuple[str | None, _Pin | None]:
        """Return this store's token and pin. A moved or copied directory gets no token."""
        for name, token in _find_tokens(self._results).items():
            if earlier := read_json_if_whole(directory / f"{name}.json", _Pin):
                if earlier.results == str(self._results):
                    return name, earlier
                token.unlink()
                return None, earlier
        return None, None

    def _create_token(self, directory: Path) -> str:
        name = unique_name()
        token = self._results / f"{_TOKEN_PREFIX}-{name}"
        token.parent.mkdir(parents=True, exist_ok=True)
        token.write_text(name)
        token.chmod(0o644)  # Another user's `gc` reads it.
        with suppress(OSError):  # The store may be on another disk.
            os.link(token, directory / f"{name}.token")
        return name

    def _write(self, keys: set[str], process: int | None) -> None:
        host = socket.gethostname()
        write_json(
            self._path, _Pin(str(self._results), sorted(keys), host, process, self._from_store)
        )
        self._path.chmod(0o644)


def pinned(store: Store, *, forget_missing: bool) -> Pinned:
    """Another host's pin is taken at its word."""
    found = Pinned(set(), [], [])
    for path in sorted(store.root.glob("folders/*.json")):
        if not (pin := read_json_if_whole(path, _Pin)):
            continue
        if pin.host == socket.gethostname() and not _is_in_place(store, pin, path.stem):
            token = path.with_suffix(".token")
            if token.exists() and token.stat().st_nlink == 1:
                continue
            if not token.exists():
                if forget_missing:
                    continue
                found.missing.append(pin.results)
        found.keys.update(pin.keys)
        if pin.process and pin.host == socket.gethostname() and not _is_alive(pin.process):
            found.keys.update(find_linked_keys(Path(pin.results)))  # It was killed.
        elif pin.process:
            found.run_starts.append(path.stat().st_mtime)
    return found


def _is_in_place(store: Store, pin: _Pin, name: str) -> bool:
    """Is the folder where it was, or where a move together with the store would leave it?"""
    try:
        if pin.from_store is None:
            return Path(pin.results).exists()
        locations = (Path(pin.results), store.root / pin.from_store)
        return any(name in _find_tokens(location) for location in locations)
    except PermissionError:
        return True


def _is_alive(process: int) -> bool:
    try:
        os.kill(process, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True


def find_linked_keys(results: Path) -> set[str]:
    """Return the keys of the entries that symbolic links in a results directory point to."""
    paths = (path for depth in ("*/*", "*/*/*") for path in results.glob(depth))
    return {path.readlink().parent.name for path in paths if path.is_symlink()}


def _find_tokens(results: Path) -> dict[str, Path]:
    """Map each token's ID to its file. An unreadable directory raises PermissionError."""
    prefix = results / _TOKEN_PREFIX
    try:
        paths = [path for path in prefix.parent.iterdir() if path.name.startswith(prefix.name)]
        return {path.read_text(): path for path in sorted(paths)}
    except (FileNotFoundError, NotADirectoryError):
        return {}
