"""Split documents into words with two automata and no backtracking.

The backward automaton reads right to left and notes, at each byte, which parts of the pattern
can still lead to a match. The forward automaton reads those notes left to right, so it always
knows which alternative wins. Its state is odd where a word starts.

Both read symbols: an ASCII byte is itself, the first byte of any other character is 128 plus
its class, and its further bytes are INSIDE. Documents are copied into one text with END before
and after each, and END becomes a word of its own:

    documents  "to be", "or"      text  END t o _ b e END o r END      cuts  0 1 3 6 7 9 10
"""

from typing import NamedTuple, Self

import numpy as np

from toksmith.kernels.loader.jit import kernel, step
from toksmith.kernels.loader.machine import (
    copy,
    count_bits,
    load8,
    lowest_bit,
    odd_bytes,
    store8,
    u64,
)
from toksmith.kernels.ragged import SLACK, Array, Ragged
from toksmith.kernels.run_automaton import TILE_BYTES, PairTable, run_automaton

INSIDE, END = 254, 255


class Automaton(NamedTuple):
    classes: Array  # code point -> symbol, as uint8
    backward: PairTable
    forward: PairTable

    @classmethod
    def of(cls, classes: Array, backward: Array, forward: Array) -> Self:
        """From tables with a row of 256 moves for each state. Both start in state 0."""
        return cls(
            classes, PairTable.of(backward, backward=True), PairTable.of(forward, backward=False)
        )


class _Buffers(NamedTuple):
    text: Array
    symbols: Array
    symbol_pairs: Array  # The same memory.
    note_pairs: Array
    cuts: Array

    @classmethod
    def of(cls, size: int) -> Self:
        symbol_pairs, note_pairs = np.empty((2, size // 2 + 1), np.uint16)
        text, cuts = np.empty(size, np.uint8), np.empty(size, np.int64)
        return cls(text, symbol_pairs.view(np.uint8), symbol_pairs, note_pairs, cuts)


class Scanner:
    """Splits block after block in the same buffers, so each thread needs its own."""

    def __init__(self, automaton: Automaton) -> None:
        self._automaton, self._buffers = automaton, _Buffers.of(0)

    def split(self, documents: Ragged) -> Ragged:
        """The words of valid UTF-8 documents: padded, and good until the next call."""
        size = len(documents.flat) + documents.rows + 1 + TILE_BYTES + 64 + SLACK
        if size > len(self._buffers.text):
            self._buffers = _Buffers.of(max(size, 2 * len(self._buffers.text)))
        words = _split(documents, self._automaton, self._buffers)
        return Ragged(self._buffers.text, self._buffers.cuts[: words + 1])


@step
def code_point(text: Array, at: int) -> tuple[int, int]:
    """The character that starts at a position of valid UTF-8, and its length."""
    lead = np.int64(text[u64(at)])
    if lead < 0x80:
        return int(lead), 1
    length = 2 + (lead >= 0xE0) + (lead >= 0xF0)
    point = lead & (0x7F >> length)
    for follower in range(at + 1, at + length):
        point = point << 6 | text[u64(follower)] & 0x3F
    return int(point), int(length)


@step
def _pack(values: Array, offsets: Array, text: Array) -> int:
    text[0] = END
    size = 1
    for row in range(len(offsets) - 1):
        length = offsets[row + 1] - offsets[row]
        copy(text, size, values, offsets[row], length)
        text[size + length] = END
        size += length + 1
    store8(text, size, u64(0))
    return size


@step
def _classify(text: Array, size: int, classes: Array, symbols: Array) -> None:
    at = 0
    while at < size:
        eight = load8(text, at)
        store8(symbols, at, eight)
        high = eight & u64(0x8080808080808080)
        if not high:
            at += 8
            continue
        at += lowest_bit(high) >> 3
        while text[u64(at)] >= 0x80:
            if text[u64(at)] == END:
                symbols[u64(at)] = END
                at += 1
            else:
                point, length = code_point(text, at)
                store8(symbols, at, u64(0xFEFEFE00) | u64(classes[u64(point)]))  # Then INSIDE.
                at += length


@step
def _collect_cuts(states: Array, size: int, cuts: Array) -> int:
    for at in range(size, size + 64, 8):
        store8(states, at, u64(0))
    found = 0
    for base in range(0, size, 64):
        starts = odd_bytes(states, base)
        written = found
        found += count_bits(starts)
        while written < found:  # Eight at a time and past the end: fewer branches to mispredict.
            for ahead in range(8):
                cuts[u64(written + ahead)] = base + lowest_bit(starts)
                starts &= starts - u64(1)
            written += 8
    cuts[found] = size
    return found


@kernel
def _split(documents: Ragged, automaton: Automaton, buffers: _Buffers) -> int:
    """The forward states take the place of the symbols."""
    text, symbols, symbol_pairs, note_pairs, cuts = buffers
    size = _pack(documents.values, documents.offsets, text)
    _classify(text, size, automaton.classes, symbols)
    padded = size + -size % TILE_BYTES
    symbols[size:padded] = END
    run_automaton(automaton.backward, symbol_pairs, note_pairs, padded // 2, -1)
    run_automaton(automaton.forward, note_pairs, symbol_pairs, padded // 2, 1)
    return _collect_cuts(symbols, size, cuts)
