"""A map between non-negative integers: open addressing over rows of (key, value), -1 if empty."""

import numpy as np

from toksmith.kernels.loader.jit import kernel, step
from toksmith.kernels.loader.machine import mix, prefetch, u64
from toksmith.kernels.ragged import Array


def empty_map(capacity: int, columns: int = 2) -> Array:
    return np.full((1 << int(2 * capacity).bit_length(), columns), -1, np.int64)


def int_map(keys: Array, values: Array) -> Array:
    """Where a key repeats, its last value counts. Sparse, since many look-ups miss."""
    table = empty_map(2 * len(keys))
    fill_map(table, keys, values)
    return table


def fill_map(table: Array, keys: Array, values: Array) -> None:
    _fill(table, keys.astype(np.int64, copy=False), values.astype(np.int64, copy=False))


def look_up(table: Array, keys: Array) -> Array:
    """The value of each key, or -1."""
    _look_up(table, keys, values := np.empty(len(keys), np.int64))
    return values


@step
def home_row(table: Array, key: int) -> int:
    return mix(u64(key), u64(0x9E3779B97F4A7C15)) & u64(len(table) - 1)  # type: ignore[no-any-return]


@step
def row_of(table: Array, key: int) -> int:
    """The row that holds a key, or else the empty row where it belongs."""
    row = home_row(table, key)
    while min(u64(table[row, 0] ^ key), u64(~table[row, 0])):  # One branch, whether it hits or not.
        row = row + u64(1) & u64(len(table) - 1)
    return row


@kernel
def _fill(table: Array, keys: Array, values: Array) -> None:
    for index in range(len(keys)):
        prefetch(table, home_row(table, keys[min(index + 16, len(keys) - 1)]))
        row = row_of(table, keys[index])
        table[row, 0], table[row, 1] = keys[index], values[index]


@kernel
def _look_up(table: Array, keys: Array, values: Array) -> None:
    for index in range(len(keys)):
        prefetch(table, home_row(table, keys[min(index + 16, len(keys) - 1)]))
        values[index] = table[row_of(table, keys[index]), 1]
