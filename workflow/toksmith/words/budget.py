"""`word_budget`: how far rare words are sampled. combining.py says how, and does it."""

from collections.abc import Sequence

import msgspec


def _thresholds() -> list[int]:
    """Every T up to 32, and then steps of about 3%."""
    found = [1]
    while found[-1] < 2**60:
        found.append(found[-1] + 1 + found[-1] // 32)
    return found


THRESHOLDS = _thresholds()
LATTICE_WORD_BYTES = 24_000_000  # For a lattice of all substrings, which takes much more memory.


class WordRules(msgspec.Struct, frozen=True):
    min_count: int
    budget: int | None  # A word costs its bytes, and one more.
    counts_characters: bool


class Combined(msgspec.Struct):
    """What one range of hashes holds."""

    words: int = 0
    size: int = 0
    parts: int = 0
    sizes: list[int] = []  # What each of the `THRESHOLDS` would keep, if there is a budget.


def threshold_for(ranges: Sequence[Combined], budget: int | None) -> int:
    totals = map(sum, zip(*(one.sizes for one in ranges if one.sizes), strict=True))
    fitting = (t for t, size in zip(THRESHOLDS, totals, strict=False) if size <= (budget or size))
    return next(fitting, 1)


def kept_size(ranges: Sequence[Combined], threshold: int) -> int:
    level = THRESHOLDS.index(threshold)
    return sum(one.sizes[level] if one.sizes else one.size for one in ranges)
