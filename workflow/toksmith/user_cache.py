"""This user's cache of what is slow to make and safe to lose, such as compiled kernels.

    cached("answer", lambda: b"42")   ->   b"42", and later calls do not run the function

The cache only saves time. With no writable folder or no file locks, every call still answers.
"""

import fcntl
import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

import platformdirs
import xxhash

_DIGEST_BYTES = 16


def cached(name: str, make: Callable[[], bytes]) -> bytes:
    """`name` must hold all that the bytes depend on. A torn file is made again."""
    path = _folder() / xxhash.xxh3_128_hexdigest(name.encode(errors="surrogateescape"))
    if (content := _read(path)) is not None:
        return content
    with ExitStack() as stack:
        with suppress(OSError):  # With the lock, one of the jobs that start together does the work.
            path.parent.mkdir(parents=True, exist_ok=True)
            fcntl.flock(stack.enter_context(open(path, "ab")), fcntl.LOCK_EX)
        if (content := _read(path)) is None:
            content = make()
            with suppress(OSError):
                path.write_bytes(xxhash.xxh3_128_digest(content) + content)
        return content


def _read(path: Path) -> bytes | None:
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    digest, content = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
    return content if digest == xxhash.xxh3_128_digest(content) else None


@cache
def _folder() -> Path:
    folder = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("toksmith"))
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if os.access(folder, os.W_OK):
        return folder
    return Path(".toksmith", "cache").absolute()  # Many containers have no writable home.
