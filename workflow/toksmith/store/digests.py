"""Digests and stamps of files, and typed JSON files.

A digest is XXH3 with 128 bits. It catches damage and change, and is no signature. JSON goes through
the standard library, because only it can write a file name that is not UTF-8.
"""

import json
import mmap
import os
from pathlib import Path
from typing import TypeVar

import msgspec
import xxhash

from toksmith.process import map_in_threads

Loaded = TypeVar("Loaded")
_WINDOW = 32 << 20


class Stamp(msgspec.Struct, frozen=True, array_like=True, gc=False, order=True):
    """It changes whenever a file is written: unlike mtime, ctime cannot be set back."""

    size: int
    mtime: int = 0
    ctime: int = 0


def stamp_of(status: os.stat_result) -> Stamp:
    return Stamp(status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def stamp(path: str | Path) -> Stamp | None:
    try:
        return stamp_of(os.stat(path))
    except (FileNotFoundError, NotADirectoryError):
        return None


def digest_json(value: object) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(as_json(value), sort_keys=True).encode())


def digest_file(path: Path) -> str:
    state = xxhash.xxh3_128()
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        for start in range(0, size, _WINDOW):
            length = min(_WINDOW, size - start)
            with mmap.mmap(file.fileno(), length, offset=start, access=mmap.ACCESS_READ) as window:
                state.update(window)
    return state.hexdigest()


def digests_in(folder: Path) -> dict[str, str]:
    """Of each file, by name."""
    paths = sorted(folder.iterdir())
    is_large = sum(path.stat().st_size > _WINDOW for path in paths) > 1
    digests = map_in_threads(digest_file, paths) if is_large else map(digest_file, paths)
    return dict(zip([path.name for path in paths], digests, strict=True))


def has_digest(path: Path, digest: str) -> bool:
    return path.is_file() and digest_file(path) == digest


def as_json(value: object) -> object:
    """Structs become dicts and lists, and a subclass of str becomes a str."""
    return msgspec.to_builtins(value, enc_hook=str)


def from_json(value: object, kind: type[Loaded]) -> Loaded:
    return msgspec.convert(value, kind, dec_hook=_as_kind, str_keys=True)


def _as_kind(kind: type, value: object) -> object:
    """msgspec asks this of the types that it does not know: `object`, and subclasses of str."""
    return value if kind is object else kind(value)


def read_json(path: Path, kind: type[Loaded]) -> Loaded:
    return from_json(json.loads(path.read_bytes()), kind)


def read_json_if_whole(path: Path, kind: type[Loaded]) -> Loaded | None:
    """For bookkeeping that can be made again if it is missing, torn or from another release."""
    try:
        return read_json(path, kind)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None


def write_json(path: Path, value: object, indent: int | None = None) -> None:
    """Readers see the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{unique_name()}")
    try:
        draft.write_text(json.dumps(as_json(value), indent=indent) + "\n")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_sealed(path: Path, manifest: object) -> None:
    """Add `seal`, the digest of all else, so that an edit to the manifest itself shows."""
    fields = from_json(as_json(manifest), dict[str, object])
    write_json(path, fields | {"seal": digest_json(fields)}, indent=2)


def is_sealed(manifest: dict[str, object]) -> bool:
    rest = {name: value for name, value in manifest.items() if name != "seal"}
    return manifest.get("seal") == digest_json(rest)


def unique_name() -> str:
    return os.urandom(16).hex()
