"""Files of safetensors, read and written one stretch at a time.

A file is the length of its header in 8 bytes, the header in JSON, and then each tensor's bytes.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import ml_dtypes
import numpy as np
import safetensors

from toksmith import progress
from toksmith.errors import ToksmithError
from toksmith.kernels.ragged import Array

FLOATS = {"F64": np.float64, "F32": np.float32, "F16": np.float16, "BF16": ml_dtypes.bfloat16}
_STRETCH = 16 << 20


class Tensor(NamedTuple):
    name: str
    dtype: str
    shape: tuple[int, ...]
    path: Path
    start: int  # In the file.
    size: int  # In bytes.

    def mapped(self) -> Array:
        return np.memmap(self.path, FLOATS[self.dtype], "r", self.start, self.shape)

    def stretches(self) -> Iterator[Array]:
        for done in range(0, self.size, _STRETCH):
            count = min(_STRETCH, self.size - done)
            yield np.fromfile(self.path, np.uint8, count, offset=self.start + done)


class Replacement(NamedTuple):
    """A tensor's new shape, and its values in blocks of the old type."""

    shape: tuple[int, ...]
    blocks: Iterable[Array]


class WeightFile(NamedTuple):
    tensors: list[Tensor]
    metadata: dict[str, str] | None


def read_weights(path: Path) -> WeightFile:
    """Only the header is read."""
    try:
        with safetensors.safe_open(path, "numpy") as opened:
            metadata = opened.metadata()
    except safetensors.SafetensorError as error:
        raise ToksmithError(
            f"{path} is no whole safetensors file ({error}). Download it again; in a clone, run "
            "`git lfs pull`."
        ) from None
    with open(path, "rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        data = file.tell()
    header.pop("__metadata__", None)
    tensors = []
    for name, entry in header.items():
        start, end = entry["data_offsets"]
        shape = tuple(entry["shape"])
        tensors.append(Tensor(name, entry["dtype"], shape, path, data + start, end - start))
    return WeightFile(sorted(tensors, key=lambda tensor: tensor.start), metadata)


def write_weights(old: WeightFile, replacements: Mapping[str, Replacement], path: Path) -> None:
    header: dict[str, object] = {"__metadata__": old.metadata} if old.metadata else {}
    end = 0
    for name, dtype, shape, _, _, size in old.tensors:
        if name in replacements:
            shape = replacements[name].shape
            size = int(np.prod(shape)) * np.dtype(FLOATS[dtype]).itemsize
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [end, end := end + size]}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)

    with open(path, "wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for tensor in old.tensors:
            new = replacements.get(tensor.name)
            for block in new.blocks if new else tensor.stretches():
                file.write(block.view(np.uint8).data)
            progress.advance(tensor.size)
