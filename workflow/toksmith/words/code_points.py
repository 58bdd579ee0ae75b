"""Which characters a class holds, asked of `tokenizers` so that Unicode versions cannot differ."""

from functools import cache

import numpy as np
from tokenizers import Regex, normalizers, pre_tokenizers

from toksmith.kernels.ragged import Array

CODE_POINTS = 0x110000
# Unicode's White_Space, which the library's built-in splitters drop.
WHITESPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)
_BUILT_IN = r"\p{outside words for "


def outside_words(splitter: str) -> str:
    """A class of our own: what a built-in splitter keeps, but does not join to a letter."""
    return f"{_BUILT_IN}{splitter}}}"


NUMERIC = r"\p{numeric for Digits}"  # What that built-in splitter cuts out.


def members(source: str) -> Array:
    """A flag for each code point: does this one-character expression match it?"""
    if len(source) == 1 and source != ".":
        return _flags(source)
    if source == NUMERIC:
        split = pre_tokenizers.Digits(individual_digits=False).pre_tokenize_str
        return _flags("".join(run for run, _ in split(_every_character())[1::2]))
    if source.startswith(_BUILT_IN):
        split = getattr(pre_tokenizers, source[len(_BUILT_IN) : -1])().pre_tokenize_str
        runs = (run for run, _ in split(_every_character()))
        return _flags("".join(run for run in runs if len(split("a" + run[0])) > 1))
    return ~_flags(
        normalizers.Replace(Regex(f"(?:{source})+"), "").normalize_str(_every_character())
    )


def _flags(characters: str) -> Array:
    flags = np.zeros(CODE_POINTS, bool)
    flags[np.frombuffer(characters.encode("utf-32-le"), "<u4")] = True
    return flags


@cache
def _every_character() -> str:
    scalars = np.concatenate([np.arange(0xD800), np.arange(0xE000, CODE_POINTS)])
    return scalars.astype("<u4").tobytes().decode("utf-32-le")
