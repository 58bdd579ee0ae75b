"""The .ds files of datatrove, which nanotron trains on."""

from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np

from toksmith.export.ids.formats.target import Target, Write, raw_ids
from toksmith.kernels.ragged import Array

SUFFIXES = (".ds", ".ds.index", ".ds.metadata")


def describe_reader(directory: Path, id_size: int) -> str:
    """By default the reader assumes 16-bit ids, and also reads the subdirectory `validation`."""
    arguments = f"seq_len=2048, token_size={id_size}, recursive=False"
    return f"DatatroveFolderDataset({str(directory)!r}, {arguments})"


def shard(target: Target) -> AbstractContextManager[Write]:
    def write_index(lengths: Array) -> None:
        target.path(".ds.index").write_bytes(np.cumsum(lengths).astype("<u8").data)
        tokenizer, tokens = (
            f"{target.settings.tokenizer_name}|{target.dtype.itemsize}",
            lengths.sum(),
        )
        target.path(".ds.metadata").write_text(f"{tokenizer}\n{tokens}\n{tokens:,} T", "utf-8")

    return raw_ids(target.path(".ds"), write_index)
