"""Turn words into ids of single units, which are bytes or characters.

A unit has four forms, by where it stands: the table's row is 1 for a unit that continues a word,
plus 2 for one that ends it. With a prefix and a suffix, "cat" is spelt c ##a ##t</w>.
"""

from typing import NamedTuple

import numpy as np

from toksmith.kernels.loader.jit import kernel, step
from toksmith.kernels.loader.machine import u64
from toksmith.kernels.ragged import Array, Ragged
from toksmith.kernels.split import code_point


class Unknown(NamedTuple):
    """What becomes of a unit that has no id."""

    byte_ids: Array  # Its UTF-8 bytes get these 256 ids, if there are any.
    token: int = -1  # Else it gets this id, or is dropped if that is -1.
    fuse: bool = False  # A run of unknown units shares one `token`.


NO_BYTES = np.empty(0, np.int32)


def spell(words: Ragged, forms: Array, unknown: Unknown, *, byte_level: bool) -> Ragged:
    """`forms[form, unit]` is an int32 id or -1. Units past its last column are unknown."""
    ids, offsets = np.empty(len(words.flat), np.int32), np.zeros(words.rows + 1, np.int64)
    _spell(*words, byte_level, forms, unknown, ids, offsets)
    return Ragged(ids, offsets)


def unit_counts(words: Ragged, counts: Array, *, byte_level: bool) -> Array:
    """How often each byte or code point occurs."""
    totals = np.zeros(256 if byte_level else 0x110000, np.int64)
    _count_units(*words, byte_level, counts.astype(np.int64), totals)
    return totals


@step
def unit_at(text: Array, at: int, byte_level: bool) -> tuple[int, int]:
    if byte_level:
        return int(np.int64(text[u64(at)])), 1
    return code_point(text, at)


@step
def write_unknown(
    text: Array, start: int, end: int, unknown: Unknown, in_run: bool, ids: Array, size: int
) -> int:
    if len(unknown.byte_ids):
        for at in range(start, end):
            ids[size] = unknown.byte_ids[text[at]]
            size += 1
    elif unknown.token >= 0 and not (unknown.fuse and in_run):
        ids[size] = unknown.token
        size += 1
    return size


@kernel
def _spell(
    text: Array,
    cuts: Array,
    byte_level: bool,
    forms: Array,
    unknown: Unknown,
    ids: Array,
    offsets: Array,
) -> None:
    size = 0
    for word in range(len(cuts) - 1):
        start, end = cuts[word], cuts[word + 1]
        at, in_run = start, False
        while at < end:
            unit, length = unit_at(text, at, byte_level)
            form = (at > start) + 2 * (at + length == end)
            found = forms[u64(form), u64(unit)] if unit < forms.shape[1] else -1
            if found >= 0:
                ids[u64(size)] = found
                size += 1
            else:
                size = write_unknown(text, at, at + length, unknown, in_run, ids, size)
            in_run = found < 0
            at += length
        offsets[word + 1] = size


@kernel
def _count_units(text: Array, cuts: Array, byte_level: bool, counts: Array, totals: Array) -> None:
    for word in range(len(cuts) - 1):
        at = cuts[word]
        while at < cuts[word + 1]:
            unit, length = unit_at(text, at, byte_level)
            totals[u64(unit)] += counts[word]
            at += length
