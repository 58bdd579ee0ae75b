"""Rows of different lengths in one flat array: the shape of all text and ids in kernels."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from types import SimpleNamespace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
SLACK = 16  # Bytes that a kernel may read past the end of a padded array.


class Ragged(NamedTuple):
    """Row i is `values[offsets[i]:offsets[i + 1]]`. Offsets are int64 and need not start at 0."""

    values: Array
    offsets: Array

    @classmethod
    def from_lengths(cls, values: Array, lengths: ArrayLike) -> Self:
        return cls(values, np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)]))

    @classmethod
    def from_bytes(cls, rows: Sequence[bytes]) -> Self:
        values = np.frombuffer(b"".join(rows), np.uint8)
        return cls.from_lengths(values, list(map(len, rows)))

    @classmethod
    def from_ids(cls, rows: Sequence[Sequence[int]]) -> Self:
        values = np.array([value for row in rows for value in row], np.int32)
        return cls.from_lengths(values, [len(row) for row in rows])

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        if not parts:
            return cls.from_ids([])
        values = np.concatenate([part.flat for part in parts])
        return cls.from_lengths(values, np.concatenate([part.lengths for part in parts]))

    @property
    def rows(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Array:
        return np.diff(self.offsets)

    @property
    def flat(self) -> Array:
        return self.values[self.offsets[0] : self.offsets[-1]]

    def slice(self, start: int, stop: int) -> Self:
        return type(self)(self.values, self.offsets[start : stop + 1])

    def blocks(self, size: int) -> Iterator[Self]:
        """Runs of whole rows with about `size` values each."""
        start = 0
        while start < self.rows:
            stop = int(np.searchsorted(self.offsets, self.offsets[start] + size))
            stop = min(stop, self.rows)
            yield self.slice(start, stop)
            start = stop

    def tolist(self) -> list[list[int]]:
        return list(self.iterate_lists())

    def iterate_lists(self) -> Iterator[list[int]]:
        """For ids or bytes. Where there are many, equal ones share an object: it is quicker."""
        values, offsets = self.flat, (self.offsets - self.offsets[0]).tolist()
        if len(values) > 1 << 17:
            values = _as_objects(values)
        if len(values) > 64 * self.rows:
            return (values[start:end].tolist() for start, end in pairwise(offsets))
        flat = values.tolist()
        return (flat[start:end] for start, end in pairwise(offsets))


def _as_objects(values: Array) -> Array:
    """A read-only array of Python's integers that borrows them, so it counts no references."""
    integers = _integers(1 << int(values.max()).bit_length())
    addresses = integers.addresses.take(values)
    layout = {
        "data": (addresses.ctypes.data, True),
        "shape": values.shape,
        "typestr": "|O",
        "version": 3,
    }
    return np.asarray(SimpleNamespace(__array_interface__=layout, kept_alive=(integers, addresses)))


class _Integers(NamedTuple):
    objects: list[int]
    addresses: Array


@cache
def _integers(count: int) -> _Integers:
    objects = list(range(count))
    return _Integers(objects, np.fromiter(map(id, objects), np.uintp))


def id_type(vocab_size: int) -> np.dtype[np.generic]:
    return np.dtype("uint16" if vocab_size <= 1 << 16 else "uint32")


def grown(array: Array, rows: int, *, keep: int) -> Array:
    """`array` if it has `rows` rows, else a larger one that starts with its first `keep`."""
    if rows <= len(array):
        return array
    larger = np.empty((max(rows, 2 * len(array)), *array.shape[1:]), array.dtype)
    larger[:keep] = array[:keep]
    return larger
