"""Translate ASCII through a table, and find the stretches of text that need a real normaliser.

A stretch takes in the character before it, since a mark may combine with that letter.

    documents "CAFÉS", "Ü", with É and Ü hard   ->   parts "ca" "FÉ" "s" "Ü",   hard 0 1 0 1
"""

import numpy as np

from toksmith.kernels.loader.jit import kernel
from toksmith.kernels.loader.machine import u64
from toksmith.kernels.ragged import Array, Ragged
from toksmith.kernels.split import code_point

# The table has a byte for each code point: what an ASCII one becomes, or else one of these.
UNCHANGED, UNSEEN, HARD, STICKY = range(252, 256)  # A sticky one makes the next hard too.


def translate(documents: Ragged, table: Array) -> tuple[Ragged, Array] | None:
    """The parts, none of which is empty or spans documents, and a flag for each hard one.

    None if it meets a character that is UNSEEN.
    """
    size = len(documents.flat)
    text, cuts, hard = documents.flat.copy(), np.empty(size + 1, np.int64), np.empty(size, bool)
    parts = _translate(documents.flat, documents.offsets, table, text, cuts, hard)
    return (Ragged(text, cuts[: parts + 1]), hard[:parts]) if parts >= 0 else None


@kernel
def _translate(
    source: Array, offsets: Array, table: Array, text: Array, cuts: Array, hard: Array
) -> int:
    parts = at = cuts[0] = 0
    for row in range(1, len(offsets)):
        end = offsets[row] - offsets[0]
        while at < end:
            before = at
            while at < end:
                point, length = code_point(source, at)
                kind = table[u64(point)]
                if kind > UNCHANGED:
                    break
                if kind < UNCHANGED:
                    text[u64(at)] = kind
                before, at = at, at + length
            if (easy_end := before if at < end else end) > cuts[parts]:
                hard[parts], cuts[parts + 1] = False, easy_end
                parts += 1
            if at == end:
                break
            text[before], sticks = source[before], False
            while at < end:
                point, length = code_point(source, at)
                kind = table[u64(point)]
                if kind == UNSEEN:
                    return -1
                if kind < HARD and not sticks:
                    break
                at, sticks = at + length, kind == STICKY
            hard[parts], cuts[parts + 1] = True, at
            parts += 1
    return parts
