"""The numbers of short words that were seen lately. Nine in ten words are found here.

A word of 1 to 7 bytes has a code of 59 bits, which no other word has: its bytes times an odd
number, and then its length. The code's first 15 bits choose an entry. The entry holds the other 44
and 20 bits of the word's number, so one xor both checks the word and gives its number.
"""

import numpy as np

from toksmith.kernels.loader.jit import step
from toksmith.kernels.loader.machine import load8, u64
from toksmith.kernels.ragged import Array

_ENTRY_BITS, _NUMBERS = u64(15), u64(1 << 20)
_EMPTY = u64(1 << 63)  # It matches no word, since its length is 0 and its bytes are not.
# By length, where 8 stands for more. A factor also shifts out the bytes after the word.
_FACTORS = np.array([(0x9E3779B97F4A7C15 << 64 - 8 * n) % 2**64 for n in range(8)] + [0], np.uint64)
_LENGTHS = np.array([n << 5 for n in range(8)] + [0], np.uint64)


def no_recent_words() -> Array:
    return np.full(1 << int(_ENTRY_BITS), _EMPTY)


@step
def _code(text: Array, start: int, end: int) -> int:
    """0 for a word that has none."""
    length = min(u64(end - start), u64(8))
    return load8(text, start) * _FACTORS[length] | _LENGTHS[length]  # type: ignore[no-any-return]


@step
def look_up(recent: Array, text: Array, cuts: Array, numbers: Array, missed: Array) -> int:
    """Number the words that are here, and list the others, with no branch to mispredict."""
    misses, start = u64(0), cuts[0]
    for word in range(len(cuts) - 1):
        end = cuts[u64(word + 1)]
        code = _code(text, start, end)
        number = recent[code >> u64(64) - _ENTRY_BITS] ^ code << _ENTRY_BITS
        numbers[u64(word)], missed[misses] = number, word
        misses += u64(number >= _NUMBERS)
        start = end
    return int(np.int64(misses))


@step
def remember(recent: Array, text: Array, start: int, end: int, number: int) -> None:
    code = _code(text, start, end)
    fits = (code != 0) & (number < _NUMBERS)
    recent[code >> u64(64) - _ENTRY_BITS] = code << _ENTRY_BITS | number if fits else _EMPTY
