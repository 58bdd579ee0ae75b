"""Raw ids, and where each document starts: one int64 more than there are documents."""

from contextlib import AbstractContextManager

import numpy as np

from toksmith.export.ids.formats.target import Target, Write, raw_ids
from toksmith.kernels.ragged import Array

SUFFIXES = (".ids", ".offsets")


def shard(target: Target) -> AbstractContextManager[Write]:
    def write_offsets(lengths: Array) -> None:
        target.path(".offsets").write_bytes(np.cumsum(np.append(0, lengths), dtype="<i8").data)

    return raw_ids(target.path(".ids"), write_offsets)
