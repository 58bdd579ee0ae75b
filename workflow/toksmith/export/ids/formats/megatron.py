"""Megatron's `IndexedDataset`. Each document is one of its sequences."""

import struct
from contextlib import AbstractContextManager

import numpy as np

from toksmith.export.ids.formats.target import Target, Write, raw_ids
from toksmith.kernels.ragged import Array

SUFFIXES = (".bin", ".idx")
_CODES = {"uint16": 8, "int32": 4}


def dtype(target: Target) -> np.dtype[np.generic]:
    """It has no uint32, whose ids have the same bytes as int32."""
    return target.dtype if target.dtype.itemsize == 2 else np.dtype("int32")


def shard(target: Target) -> AbstractContextManager[Write]:
    def write_index(lengths: Array) -> None:
        target.require_int32(lengths.max(initial=0))
        count, code = len(lengths), _CODES[dtype(target).name]
        with open(target.path(".idx"), "wb") as file:
            file.write(struct.pack("<9sQBQQ", b"MMIDIDX\0\0", 1, code, count, count + 1))
            file.write(lengths.astype("<i4").data)
            file.write(((np.cumsum(lengths) - lengths) * target.dtype.itemsize).astype("<i8").data)
            file.write(np.arange(count + 1, dtype="<i8").data)

    return raw_ids(target.path(".bin"), write_index)
