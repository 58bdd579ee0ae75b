"""How far this process's work has come. The work reports here, and a display reads `current`.

start(total=300)
with part(100):      # One shard, on any thread. When it ends, all its 100 bytes count.
    advance(40)      # current() is now Progress(done=40, total=300, unit="bytes")
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple


class Progress(NamedTuple):
    done: int = 0
    total: int = 0
    unit: str = "bytes"


@dataclass
class _Part:
    size: int
    done: int = 0


_parts: list[_Part] = []
_this_thread = threading.local()
_read: Callable[[], Progress] = Progress


def current() -> Progress:
    return _read()


def start(total: int, unit: str = "bytes") -> None:
    """Begin work that is reported through `part` and `advance`."""
    _parts.clear()
    follow(lambda: sum(min(part.done, part.size) for part in _parts), total, unit)


def follow(done: Callable[[], int], total: int, unit: str) -> None:
    """Begin work that keeps its own count, as a running kernel does in an array."""
    global _read

    def read() -> Progress:
        return Progress(int(done()), total, unit)

    _read = read


@contextmanager
def part(size: int) -> Iterator[None]:
    _parts.append(begun := _Part(size))
    _this_thread.part = begun
    yield
    begun.done = size


def advance(amount: int) -> None:
    if begun := getattr(_this_thread, "part", None):
        begun.done += amount
