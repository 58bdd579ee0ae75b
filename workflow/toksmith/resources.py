"""What a job asks for, and the check that its work fits in what it got."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from toksmith.errors import ToksmithError

MB, LEAST_MB = 1_000_000, 1000
_BYTES_A_LOADED_TOKEN, _BYTES_A_SERIALISED_TOKEN = 1300, 2200


class Resources(NamedTuple):
    """A job's memory is the sum of three parts, and at least `LEAST_MB`."""

    threads: int = 1
    mem_mb: int = LEAST_MB
    runtime: int = 10  # Minutes.
    mb_a_thread: int = 0  # Of the threads that it gets, which may be fewer than it asks for.
    a_word_byte: float = 0  # For each byte of the distinct words that it trains on.
    word_bytes: int = 0  # A guess at those, until they are counted.
    most_word_bytes: int | None = None  # More than these take no more memory.
    gives_up_past: int | None = None  # With more bytes of words than these, it holds none.

    def memory(self, threads: int, word_bytes: int | None = None) -> int:
        words = self.word_bytes if word_bytes is None else word_bytes
        if self.gives_up_past is not None and words > self.gives_up_past:
            words = 0
        words = min(words, self.most_word_bytes or words)
        return max(
            LEAST_MB, self.mem_mb + threads * self.mb_a_thread + int(self.a_word_byte * words / MB)
        )


def streaming(size: int, megabytes_a_second: float = 20) -> Resources:
    """For a job that works through `size` bytes of shards. The rate allows for a slow disk."""
    threads = min(12, 1 + size // (4 * MB))
    return Resources(threads, 300, 10 + int(size / MB / megabytes_a_second / 60), mb_a_thread=300)


def encoding(size: int, tokens: int, megabytes_a_second: float) -> Resources:
    """For a job that encodes `size` bytes with so many tokens. Each thread remembers its words."""
    usual = streaming(size, megabytes_a_second)
    return usual._replace(
        threads=min(usual.threads, 8),
        mem_mb=to_load(tokens),
        mb_a_thread=usual.mb_a_thread + min(size // (3 * MB), 130),
    )


def to_load(tokens: int) -> int:
    """The megabytes for a job that encodes with a tokenizer, before any text."""
    return 280 + tokens * _BYTES_A_LOADED_TOKEN // MB


def to_serialise(tokens: int) -> int:
    """The megabytes for a job that writes a tokenizer out, or finds its identity."""
    return 400 + tokens * _BYTES_A_SERIALISED_TOKEN // MB


def distinct_megabytes(size: int) -> float:
    """Distinct words grow with about the 0.8th power of the text's size."""
    return float(size**0.8 / MB)


@cache
def memory_limit() -> int:
    """The least of the machine's memory, this process's control group and its Slurm allocation."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    if megabytes := int(os.environ.get("SLURM_MEM_PER_NODE", "0")):
        limits.append(megabytes << 20)
    with suppress(OSError, ValueError):
        group = Path("/proc/self/cgroup").read_text().rpartition(":/")[2].strip()
        limits.append(int(Path("/sys/fs/cgroup", group, "memory.max").read_text()))
    return min(limits)


def require_memory(needed: int, activity: str, remedy: str) -> None:
    """Refuse at once what cannot fit, rather than be killed an hour into it."""
    if needed > memory_limit():
        raise ToksmithError(
            f"{activity} needs about {needed / 1e9:.1f} GB of memory, and this job has "
            f"{memory_limit() / 1e9:.1f} GB. Lower the dataset's `budget`, {remedy}, or give the "
            "job more (--set-resources train:mem_mb=N on a cluster)."
        )
