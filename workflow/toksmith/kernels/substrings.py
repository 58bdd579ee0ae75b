"""Find every substring whose occurrences weigh more than a floor, one length at a time.

An occurrence weighs what its word does. A substring is no heavier than its prefixes, so a start
whose substring is too light is not looked at again.

    "abab" weighs 2, "bc" 1, floor 3    ->    ab
"""

import numpy as np

from toksmith.kernels.int_map import empty_map, row_of
from toksmith.kernels.loader.jit import kernel
from toksmith.kernels.loader.machine import u64
from toksmith.kernels.ragged import Array, Ragged

_AT, _WORD, _GROUP = range(3)
_WEIGHT, _NUMBER = 1, 2


def heavy_substrings(words: Ragged, weights: Array, floor: int, longest: int) -> Ragged:
    """Of two bytes or more, the shorter first. `words` starts at offset 0, and is under 2 GB."""
    starts = np.empty((len(words.flat), 3), np.int32)
    starts[:, _AT], starts[:, _GROUP] = np.arange(len(starts)), words.flat
    starts[:, _WORD] = np.repeat(np.arange(words.rows, dtype=np.int32), words.lengths)
    found, groups = [Ragged.from_bytes([])], 256
    for length in range(2, longest + 1):
        table = empty_map(min(len(starts), 256 * groups), columns=3)
        examples, sizes = np.empty(len(table) // 2, np.int32), np.zeros(2, np.int64)
        _lengthen(*words, weights, (length, floor), starts, table, examples, sizes)
        alive, groups = sizes.tolist()
        if not groups:
            break
        spelt = words.values[examples[:groups, None] + np.arange(length).astype(np.int32)]
        found.append(Ragged(spelt.ravel(), np.arange(groups + 1) * length))
        starts = starts[:alive]
    return Ragged.concatenate(found)


@kernel
def _lengthen(
    text: Array,
    cuts: Array,
    weights: Array,
    limits: tuple[int, int],
    starts: Array,
    table: Array,
    examples: Array,
    sizes: Array,
) -> None:
    """Add a byte to each start's substring, and keep the starts of those that are heavy enough."""
    length, floor = limits
    for start in range(len(starts)):
        last, word = starts[start, _AT] + length - 1, u64(starts[start, _WORD])
        if last >= cuts[word + u64(1)]:
            starts[start, _GROUP] = -1
            continue
        key = int(np.int64(starts[start, _GROUP])) << 8 | text[u64(last)]
        row = row_of(table, key)
        table[row, 0], table[row, _WEIGHT] = key, max(table[row, _WEIGHT], 0) + weights[word]
        starts[start, _GROUP] = row
    alive = groups = 0
    for start in range(len(starts)):
        row = starts[start, _GROUP]
        if row < 0 or table[row, _WEIGHT] <= floor:
            continue
        if table[row, _NUMBER] < 0:
            table[row, _NUMBER], examples[groups] = groups, starts[start, _AT]
            groups += 1
        starts[alive, _AT], starts[alive, _WORD] = starts[start, _AT], starts[start, _WORD]
        starts[alive, _GROUP] = table[row, _NUMBER]
        alive += 1
    sizes[0], sizes[1] = alive, groups
