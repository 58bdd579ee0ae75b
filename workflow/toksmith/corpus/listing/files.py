"""Local and remote files behind the same few calls."""

import os
import re
import stat
from collections.abc import Callable, Hashable, Iterator
from functools import cache
from typing import Any, BinaryIO, Literal

import msgspec

from toksmith.errors import ToksmithError
from toksmith.store.digests import Stamp, stamp, stamp_of


class Entry(msgspec.Struct, frozen=True, gc=False):
    name: str
    kind: Literal["folder", "file", "other"]  # Other: a broken link, a pipe.
    stamp: Stamp
    identity: Hashable  # Equal for two ways to one file.


def is_remote(path: str) -> bool:
    return "://" in path


def entry(path: str) -> Entry | None:
    """None if nothing is there."""
    if is_remote(path):
        info = _ask(path, lambda files, inside: files.get_file_info(inside))
        return _remote_entry(info) if info.type.name != "NotFound" else None
    return _local_entry(os.path.basename(path), path) if os.path.lexists(path) else None


def children(folder: str) -> Iterator[Entry]:
    """In order of name."""
    if is_remote(folder):
        from pyarrow.fs import FileSelector

        infos = _ask(folder, lambda files, inside: files.get_file_info(FileSelector(inside)))
        return iter(sorted(map(_remote_entry, infos), key=lambda child: child.name))
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        raise ToksmithError(f"{folder}: {error.strerror}. Mend that, or `exclude` it.") from None
    return (_local_entry(name, f"{folder}/{name}") for name in names)


def has_changed(path: str, listed: Stamp) -> bool:
    """Return whether the file differs from its `listed` stamp.

    MinIO lists modification times in milliseconds, but reports whole seconds for a single object.
    """
    if not is_remote(path):
        return stamp(path) != listed
    if not (current := entry(path)):
        return True
    return current.stamp.size != listed.size or abs(current.stamp.mtime - listed.mtime) >= 10**9


def open_file(path: str) -> BinaryIO:
    """It is seekable."""
    if is_remote(path):
        remote: BinaryIO = _ask(path, lambda files, inside: files.open_input_file(inside))
        return remote
    return open(path, "rb")


def _local_entry(name: str, path: str) -> Entry:
    try:
        status = os.stat(path)
    except OSError:
        return Entry(name, "other", Stamp(0), path)
    mode = status.st_mode
    identity = status.st_dev, status.st_ino
    if stat.S_ISREG(mode):
        return Entry(name, "file", stamp_of(status), identity)
    return Entry(name, "folder" if stat.S_ISDIR(mode) else "other", stamp_of(status), identity)


def _remote_entry(info: Any) -> Entry:
    known = Stamp(info.size or 0, info.mtime_ns or 0)
    return Entry(info.base_name, "file" if info.is_file else "folder", known, info.path)


def _ask(address: str, question: Callable[[Any, str], Any]) -> Any:
    """In gs://anonymous@bucket/a, the file system's own name for the file is bucket/a."""
    scheme, _, rest = address.partition("://")
    authority, slash, path = rest.partition("/")
    user, _, bucket = authority.rpartition("@")
    if user not in ("", "anonymous") or re.search(r"\?\w+=", path):
        raise ToksmithError(
            f"The address of {scheme}://{bucket} holds credentials or options, which results would "
            "show. Give them in the environment, as in AWS_ACCESS_KEY_ID or AWS_ENDPOINT_URL."
        )
    try:
        return question(_file_system(scheme, authority), (bucket + slash + path).rstrip("/"))
    except (OSError, ValueError) as error:
        raise ToksmithError(
            f"{address}: {error}. Check the address and your credentials."
        ) from None


@cache
def _file_system(scheme: str, authority: str) -> Any:
    from pyarrow import fs

    anonymous, endpoint = authority.startswith("anonymous@"), os.environ.get("AWS_ENDPOINT_URL")
    if scheme == "s3" and endpoint:
        return fs.S3FileSystem(endpoint_override=endpoint, anonymous=anonymous)
    if scheme == "s3" and anonymous:  # Arrow's addresses know that user only for gs://.
        region = fs.resolve_s3_region(authority.partition("@")[2])
        return fs.S3FileSystem(anonymous=True, region=region)
    return fs.FileSystem.from_uri(f"{scheme}://{authority}/")[0]
