"""How this process runs: its number of threads, and a trimmed start-up for jobs and commands."""

import gc
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
Made = TypeVar("Made")

_limit: int | None = None


def limit_threads(count: int | None) -> None:
    """A job calls this with what its rule was given. None lifts the limit."""
    global _limit
    _limit = count


def thread_count() -> int:
    if _limit:
        return _limit
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_in_threads(work: Callable[[Item], Made], items: Iterable[Item]) -> list[Made]:
    """The first failure cancels the items that have not started."""
    pool = ThreadPoolExecutor(thread_count())
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)


def stream_in_threads(
    work: Callable[[Item], Made], items: Iterable[Item], most: int = 1024
) -> Iterator[Made]:
    """In order, on at most so many threads, and only a little ahead, so memory stays bounded."""
    pending: deque[Future[Made]] = deque()
    with ThreadPoolExecutor(threads := min(most, thread_count())) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Only for planning, in Snakemake's main thread. The Python API must never call it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _NoPandasForArrow:
    """Arrow imports pandas, if installed, only to ask whether a list is a Series: 0.3 s."""

    def find_spec(self, name: str, *_: object) -> None:
        if name != "pandas":
            return
        frame = sys._getframe(1)
        while frame.f_back and "importlib" in frame.f_code.co_filename:
            frame = frame.f_back
        if frame.f_globals["__name__"].startswith(("toksmith.", "pyarrow")):
            raise ModuleNotFoundError(name)


def trim_start_up() -> None:
    """Only for a process that is ours alone."""
    gc.set_threshold(200_000)  # Imports and vocabularies make many objects and few cycles.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Or importing NumPy starts idle, spinning threads.
    sys.meta_path.insert(0, _NoPandasForArrow())
