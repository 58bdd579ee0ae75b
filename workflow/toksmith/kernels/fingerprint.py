"""A seeded 128-bit hash of each document, and its length in characters.

Two independent 64-bit lanes each fold in 16 bytes a step. Every salt holds the byte 0xFF, which
UTF-8 never does, so no text can cancel one and zero a product.
"""

import numpy as np

from toksmith.kernels.loader.jit import kernel
from toksmith.kernels.loader.machine import FIRST_BYTES, count_bits, load8, mix, u64
from toksmith.kernels.ragged import Array, Ragged

_SALTS = np.array(
    [0xA0761DFF78BD642F, 0xE7037ED1FFB428DB, 0x8EBC6AFF9C88C6E3, 0x589965CCFF374CC3], np.uint64
)


def fingerprints(documents: Ragged, seed: int) -> tuple[Array, Array, Array]:
    """Two uint64 hashes and the number of characters, for each document."""
    first, second = np.empty(documents.rows, np.uint64), np.empty(documents.rows, np.uint64)
    characters = np.empty(documents.rows, np.int32)
    _fingerprints(*documents, seed, first, second, characters)
    return first, second, characters


@kernel
def _fingerprints(
    text: Array, offsets: Array, seed: int, first: Array, second: Array, characters: Array
) -> None:
    start_one = mix(u64(seed) ^ _SALTS[0], _SALTS[1]) ^ _SALTS[2]
    start_two = mix(u64(seed) ^ _SALTS[2], _SALTS[3]) ^ _SALTS[0]
    for row in range(len(offsets) - 1):
        start, end = offsets[row], offsets[row + 1]
        one, two, followers = start_one, start_two, 0
        for at in range(start, end, 16):
            if at + 16 <= len(text):
                low, high = load8(text, at), load8(text, at + 8)
            else:
                low = high = u64(0)
                for byte in range(end - 1, at - 1, -1):
                    high = high << u64(8) | low >> u64(56)
                    low = low << u64(8) | u64(text[byte])
            if at + 16 > end:
                low &= FIRST_BYTES[min(end - at, 8)]
                high &= FIRST_BYTES[max(end - at - 8, 0)]
            one = mix(low ^ _SALTS[0], high ^ one)
            two = mix(high ^ _SALTS[1], low ^ two)
            tops = u64(0x8080808080808080)
            inside = low & ~(low << u64(1)) & tops | (high & ~(high << u64(1)) & tops) >> u64(1)
            followers += count_bits(inside)
        first[row] = mix(mix(one ^ _SALTS[2], u64(end - start) ^ _SALTS[3]), _SALTS[1])
        second[row] = mix(mix(two ^ _SALTS[3], u64(end - start) ^ _SALTS[2]), _SALTS[0])
        characters[row] = end - start - followers
