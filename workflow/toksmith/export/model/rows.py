"""A vocabulary tensor's rows for the new ids.

A token that the base has keeps its row, bit for bit. A new one starts from a weighted mean of the
old tokens that spell it. One that they cannot spell, and a row of padding, is the mean of all.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from toksmith.kernels.ragged import Array, Ragged

_BLOCK_VALUES = 1 << 20
_END_WEIGHT, _DOUBT = 0.1, 0.15  # Chosen on SmolLM2 with Greek and Japanese.


class Origins(NamedTuple):
    """For each row of the new tensor."""

    old_ids: Array  # -1 for a new row.
    spellings: Ragged  # Old ids; none if it has an old id, or cannot be spelt.
    old_tokens: int  # The old rows past these are padding.


def new_rows(old: Array, origins: Origins) -> Iterator[Array]:
    """`old` has a row for each old id, and may be mapped."""
    step = max(1, _BLOCK_VALUES // old.shape[1])
    mean = _mean(old[: origins.old_tokens], step) if origins.old_ids.min() < 0 else old[0]
    for start in range(0, len(origins.old_ids), step):
        ids = origins.old_ids[start : start + step]
        block = old[np.maximum(ids, 0)]
        for row in np.flatnonzero(ids < 0).tolist():
            parts = origins.spellings.slice(start + row, start + row + 1).flat
            block[row] = _blended(old[parts].astype(np.float64), mean) if len(parts) else mean
        yield np.ascontiguousarray(block)


def _blended(parts: Array, mean: Array) -> Array:
    """The model must predict the first part and go on from the last, so those count for more.

    The more parts, the less their blend means, and the nearer it is put to the mean of all rows.
    Inputs and outputs are blended alike, so a tied head stays tied.
    """
    blend = (1 - 2 * _END_WEIGHT) * parts.mean(axis=0) + _END_WEIGHT * (parts[0] + parts[-1])
    trust = min(1, (2 / len(parts)) ** _DOUBT)
    return np.asarray(mean + trust * (blend - mean))


def _mean(rows: Array, step: int) -> Array:
    blocks = (rows[start : start + step] for start in range(0, len(rows), step))
    return np.asarray(sum(block.astype(np.float64).sum(axis=0) for block in blocks) / len(rows))
