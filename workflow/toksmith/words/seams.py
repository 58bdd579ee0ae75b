"""For a tokenizer that does not split: cut text wherever none of its tokens could span.

If no token holds `e` before `(`, the two sides of `size(` encode as they would together. The
parts are short and repeat, so each is encoded once.
"""

import numpy as np

from toksmith.kernels.ragged import Array, Ragged
from toksmith.kernels.split import END, INSIDE, Automaton
from toksmith.words.byte_alphabet import UTF8_BYTES
from toksmith.words.code_points import CODE_POINTS

# Each printable ASCII character, tab and line end is a kind; so is ▁; all others are one.
_ALONE = [*b"\t\n\r", *range(32, 127)]
_END, _INSIDE, _OTHER, _METASPACE = range(4)
_KINDS = 4 + len(_ALONE)


def seam_automaton(
    tokens: Ragged, *, byte_level: bool, byte_fallback: bool, has_unknown: bool
) -> Automaton:
    """`tokens` holds bytes, or else code points."""
    symbols = np.full(CODE_POINTS, 128, np.uint8)
    symbols[:128], symbols[ord("▁")] = range(128), 128 + (not byte_level)
    kind_of = np.full(256, _OTHER, np.uint8)
    kind_of[[END, INSIDE, 129, *_ALONE]] = _END, _INSIDE, _METASPACE, *range(4, _KINDS)
    kinds = kind_of[symbols[tokens.flat]]
    known = np.ones(_KINDS, bool)
    if not byte_fallback:
        singles = tokens.values[tokens.offsets[:-1][tokens.lengths == 1]]
        units = UTF8_BYTES if byte_level else [*range(128), ord("▁")]
        known[kind_of[symbols[np.setdiff1d(units, singles)]]] = False
        known[_OTHER] &= byte_level
    # Unknown neighbours may fuse into one token. With no such token they vanish, and others meet.
    cuts = (np.logical_or if has_unknown else np.logical_and).outer(known, known)
    within = np.ones(len(kinds) + 1, bool)
    within[tokens.offsets - tokens.offsets[0]] = False
    seconds = np.flatnonzero(within)
    cuts[kinds[seconds - 1], kinds[seconds]] = False
    return Automaton.of(symbols, np.tile(kind_of, (_KINDS, 1)), _forward(cuts))


def _forward(cuts: Array) -> Array:
    """A state is twice the kind of the latest character, plus one if a word starts there."""
    cuts[_END, :] = cuts[:, _END] = True
    moves = np.zeros((_KINDS, 256), np.uint8)
    moves[:, :_KINDS] = 2 * np.arange(_KINDS) + cuts
    moves[:, _INSIDE] = 2 * np.arange(_KINDS)
    return np.repeat(moves, 2, axis=0)
