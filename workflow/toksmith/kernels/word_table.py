"""Number words in order of first appearance, and add up their weights.

An open-addressing table with four uint64 a slot: two of key, the word's number, and where its
spelling starts. A word of up to 15 bytes is its own key, with its length in the last byte. A longer
one is keyed by hash and length, and compared in full with the stored spelling. Only the words that
`recent_words` lacks get this far.

    add "a", "bb", "a"   ->   numbers 0 1 0,   words "a" "bb",   counts 2 1
"""

from typing import NamedTuple

import numpy as np

from toksmith.kernels.loader.jit import kernel, step
from toksmith.kernels.loader.machine import FIRST_BYTES, copy, load8, mix, prefetch, u64
from toksmith.kernels.ragged import SLACK, Array, Ragged, grown
from toksmith.kernels.recent_words import look_up, no_recent_words, remember

_BATCH = 1024  # Words whose slots are fetched before the first of them is looked up.
_LONG = u64(0xFF << 56)
_SALT_ONE, _SALT_TWO = u64(0x9E3779B97FFF7C15), u64(0xD6E8FEB866FFFD93)
_LOW_MASKS = FIRST_BYTES[np.minimum(np.arange(16), 8)]
_HIGH_MASKS = FIRST_BYTES[np.maximum(np.arange(16) - 8, 0)]


class _Scratch(NamedTuple):
    recent: Array
    missed: Array  # The batch's words that were not recent.
    keys: Array  # For each of those, its key and its first slot.


class WordTable:
    """Not thread-safe. Counts are 64-bit."""

    def __init__(self, slots: int = 1 << 13) -> None:
        self.size = 0
        self._slots = _empty_slots(1 << slots.bit_length())
        self._spellings = np.empty(1 << 16, np.uint8)
        self._offsets, self._counts = np.zeros(1 << 14, np.int64), np.zeros(0, np.int64)
        self._scratch = _Scratch(
            no_recent_words(), np.empty(_BATCH, np.int32), np.empty((_BATCH, 3), np.uint64)
        )

    def number_padded(self, words: Ragged, numbers: Array) -> None:
        """Write down the `numbers` of words that have SLACK bytes after them. None is counted."""
        filled = int(self._offsets[self.size])
        self._spellings = grown(self._spellings, filled + len(words.flat) + SLACK, keep=filled)
        self._offsets = grown(self._offsets, self.size + words.rows + 1, keep=self.size + 1)
        known, progress = Ragged(self._spellings, self._offsets), np.array([0, self.size])
        while True:
            _number(words, self._slots, known, self._scratch, numbers, progress)
            done, self.size = progress.tolist()
            if done == words.rows:
                return
            larger = _empty_slots(len(self._slots) * (8 if len(self._slots) < 1 << 20 else 2))
            _move(self._slots, larger)
            self._slots = larger

    def number(self, words: Ragged) -> Array:
        text = np.concatenate([words.flat, np.zeros(SLACK, np.uint8)])
        numbers = np.empty(words.rows, np.int32)
        self.number_padded(Ragged(text, words.offsets - words.offsets[0]), numbers)
        return numbers

    def add(self, words: Ragged, weights: Array | int = 1) -> Array:
        """Number and count."""
        self.count(numbers := self.number(words), weights)
        return numbers

    def count(self, numbers: Array, weights: Array | int = 1) -> None:
        if self.size > len(self._counts):
            self._counts = np.pad(self._counts, (0, self.size))
        np.add.at(self._counts, numbers, weights)

    def words(self) -> Ragged:
        return Ragged(self._spellings, self._offsets[: self.size + 1])

    def counts(self) -> Array:
        return self._counts[: self.size]


def _empty_slots(count: int) -> Array:
    memory = np.zeros(4 * count + 8, np.uint64)
    skip = -memory.ctypes.data % 64 // 8  # No slot straddles two cache lines.
    return memory[skip : skip + 4 * count].reshape(count, 4)


@step
def _hash_long(text: Array, start: int, end: int) -> int:
    state = _SALT_TWO
    for at in range(start, end - 16, 16):
        state = mix(load8(text, at) ^ _SALT_ONE, load8(text, at + 8) ^ state)
    return mix(load8(text, end - 16) ^ _SALT_ONE, load8(text, end - 8) ^ state)  # type: ignore[no-any-return]


@step
def _same(text: Array, start: int, end: int, spellings: Array, stored: int) -> bool:
    differs = load8(text, end - 8) ^ load8(spellings, stored + end - start - 8)
    for at in range(0, end - start - 8, 8):
        differs |= load8(text, start + at) ^ load8(spellings, stored + at)
    return not differs


@step
def _fetch_slot(text: Array, start: int, end: int, slots: Array, key: Array) -> None:
    length = u64(end - start)
    if length < u64(16):
        low = load8(text, start) & _LOW_MASKS[length]
        high = load8(text, start + 8) & _HIGH_MASKS[length] | length + u64(1) << u64(56)
    else:
        low, high = _hash_long(text, start, end), _LONG | length
    slot = mix(low ^ _SALT_ONE, high ^ _SALT_TWO) & u64(len(slots) - 1)
    prefetch(slots, slot)
    key[0], key[1], key[2] = low, high, slot


@kernel
def _number(
    words: Ragged, slots: Array, known: Ragged, scratch: _Scratch, numbers: Array, progress: Array
) -> None:
    """Add words until they end or the table is half full. `progress` is (done, distinct)."""
    text, (spellings, offsets), (recent, missed, keys) = words.values, known, scratch
    done, size, total = progress[0], progress[1], len(words.offsets) - 1
    while done < total and 2 * (size + _BATCH) < len(slots):
        cuts, theirs = words.offsets[done : done + _BATCH + 1], numbers[done:]
        misses = look_up(recent, text, cuts, theirs, missed)
        for miss in range(misses):
            word = u64(missed[u64(miss)])
            _fetch_slot(text, cuts[word], cuts[word + u64(1)], slots, keys[u64(miss)])
        for miss in range(misses):
            word = u64(missed[u64(miss)])
            start, end = cuts[word], cuts[word + u64(1)]
            low, high, slot = keys[u64(miss), 0], keys[u64(miss), 1], keys[u64(miss), 2]
            while True:
                if not (slots[slot, 0] ^ low) | (slots[slot, 1] ^ high):
                    stored = int(np.int64(slots[slot, 3]))
                    if high < _LONG or _same(text, start, end, spellings, stored):
                        break
                elif not slots[slot, 1]:
                    copy(spellings, offsets[size], text, start, end - start)
                    offsets[size + 1] = offsets[size] + end - start
                    slots[slot, 0], slots[slot, 1] = low, high
                    slots[slot, 2], slots[slot, 3] = u64(size), u64(offsets[size])
                    size += 1
                    break
                slot = slot + u64(1) & u64(len(slots) - 1)
            theirs[word] = slots[slot, 2]
            remember(recent, text, start, end, slots[slot, 2])
        done += len(cuts) - 1
    progress[0], progress[1] = done, size


@kernel
def _move(slots: Array, larger: Array) -> None:
    mask = u64(len(larger) - 1)
    for old in range(len(slots)):
        if slots[old, 1]:
            slot = mix(slots[old, 0] ^ _SALT_ONE, slots[old, 1] ^ _SALT_TWO) & mask
            while larger[slot, 1]:
                slot = slot + u64(1) & mask
            for column in range(4):
                larger[slot, column] = slots[old, column]
