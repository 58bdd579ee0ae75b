"""Run an automaton over bytes and record each state, two bytes a step and in six lanes at once.

Every look-up waits for the one before it, so the lanes take turns. Each lane starts in a guessed
state. It is then rerun from its true state until the two runs agree, which usually takes a step.

    true   0 3 3 1 | 4 4 2 5
    lanes  0 3 3 1 | 1 1 2 5      the rerun of the second lane stops at the 2
"""

from typing import NamedTuple, Self

import numpy as np

from toksmith.kernels.loader.jit import step
from toksmith.kernels.loader.machine import u64
from toksmith.kernels.ragged import Array

_LANE = 1120  # Pairs of bytes. At a power of two, the lanes would evict each other from the cache.
_TILE = 6 * _LANE
TILE_BYTES = 2 * _TILE  # A text must be a whole number of tiles.


class PairTable(NamedTuple):
    """`moves[columns[pair] + state]` holds the state at each byte of the pair, in their order."""

    columns: Array
    moves: Array

    @classmethod
    def of(cls, table: Array, *, backward: bool) -> Self:
        """From `table[state, byte]`. Bytes that act alike share a column."""
        kinds: dict[bytes, int] = {}
        by_byte = table.astype(np.uint8).T
        kind_of = np.array([kinds.setdefault(moves.tobytes(), len(kinds)) for moves in by_byte])
        by_kind = np.frombuffer(b"".join(kinds), np.uint8).reshape(len(kinds), len(table))

        moves = np.empty((len(kinds), len(kinds), len(table), 2), np.uint8)
        first, second = (1, 0) if backward else (0, 1)
        moves[..., first] = by_kind
        moves[..., second] = by_kind.take(by_kind, axis=1)
        columns = np.add.outer(kind_of * len(kinds), kind_of) * len(table)  # [second, first]
        columns = columns.T if backward else columns
        return cls(columns.astype(np.uint32).ravel(), moves.ravel().view(np.uint16))

    def list_transitions(self, *, backward: bool) -> list[list[int]]:
        """Return the single-byte table, as `table[byte][state]`."""
        state_count = len(self.moves) // len(np.unique(self.columns))
        moves = self.moves[np.add.outer(self.columns[::257], np.arange(state_count))]
        return list((moves >> 8 if backward else moves & 0xFF).tolist())


@step
def _state_after(states: int, stride: int) -> int:
    return states >> u64(8) if stride > 0 else states & u64(0xFF)  # type: ignore[no-any-return]


@step
def _advance(
    table: PairTable, inputs: Array, states: Array, at: int, stride: int, state: int
) -> int:
    """Two steps of one lane: writes next to each other are cheaper."""
    for pair in (u64(at), u64(at + stride)):
        both = u64(table.moves[u64(table.columns[inputs[pair]]) + state])
        states[pair] = both
        state = _state_after(both, stride)
    return state


@step
def run_automaton(table: PairTable, inputs: Array, states: Array, pairs: int, stride: int) -> None:
    """From state 0. Both arrays are viewed as uint16. A `stride` of -1 starts at their end."""
    first, lane = 0 if stride > 0 else pairs - 1, _LANE * stride
    for tile in range(0, pairs, _TILE):
        one = two = three = four = five = six = u64(0)
        for index in range(tile, tile + _LANE, 2):
            at = first + index * stride
            one = _advance(table, inputs, states, at, stride, one)
            two = _advance(table, inputs, states, at + lane, stride, two)
            three = _advance(table, inputs, states, at + 2 * lane, stride, three)
            four = _advance(table, inputs, states, at + 3 * lane, stride, four)
            five = _advance(table, inputs, states, at + 4 * lane, stride, five)
            six = _advance(table, inputs, states, at + 5 * lane, stride, six)
    for seam in range(_LANE, pairs, _LANE):
        both = u64(states[u64(first + (seam - 1) * stride)])
        for index in range(seam, pairs):
            pair = u64(first + index * stride)
            both = u64(table.moves[u64(table.columns[inputs[pair]]) + _state_after(both, stride)])
            if states[pair] == both:
                break
            states[pair] = both
