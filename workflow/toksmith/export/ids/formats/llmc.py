"""The .bin files of llm.c and modded-nanogpt: a header of 256 int32, and then the ids."""

import shlex
import struct
from contextlib import AbstractContextManager
from pathlib import Path

from toksmith.export.ids.formats.target import Target, Write, raw_ids
from toksmith.kernels.ragged import Array

SUFFIXES = (".bin",)
_MAGIC_AND_VERSION = {2: (20240520, 1), 4: (20240801, 7)}  # By the bytes of an id.
MAX_STREAM_TOKENS = 10**9  # For each shard, since llm.c's loader seeks with 32-bit offsets.


def describe_reader(directory: Path, id_size: int) -> str:
    pattern = shlex.quote(f"{directory}/*.bin")
    if id_size == 2:
        return f"llm.c's train_gpt2cu -i {pattern}"
    return f"llm.c's train_llama3.py --input_bin {pattern} (its other loaders need 16-bit ids)"


def shard(target: Target) -> AbstractContextManager[Write]:
    def write_header(lengths: Array) -> None:
        tokens = int(lengths.sum())
        with open(target.path(".bin"), "r+b") as file:
            file.write(struct.pack("<3i", *_MAGIC_AND_VERSION[target.dtype.itemsize], tokens))

    return raw_ids(target.path(".bin"), write_header, header=1024)
