"""Apply the normaliser of a tokenizer.json to many documents, with the library's result.

Unicode forms, case and accents act on one character and its marks. Most characters stay as they
are, or are ASCII and go through a table. Only the distinct stretches of others go through the
library.
"""

import json
import unicodedata
from collections.abc import Callable
from functools import partial
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import tokenizers

from toksmith.arrays import TEXT, Texts, as_arrow, as_ragged
from toksmith.kernels.ragged import Ragged
from toksmith.kernels.spell import unit_counts
from toksmith.kernels.translate import HARD, STICKY, UNCHANGED, UNSEEN, translate
from toksmith.words.code_points import CODE_POINTS, WHITESPACE
from toksmith.words.components import Component

Step = Callable[[Texts], Texts]
_LOCAL = {"NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "BertNormalizer", "Nmt"}
_LOCAL |= {"Precompiled"}
_JAMO = range(0x1100, 0x1200)
_BRAHMIC = range(0x11000, 0x12000)  # Some of these join the letter after them, as U+0D4E does.


def library_parts(
    normalizer: Component | None, pre_tokenizer: Component | None = None
) -> tokenizers.Tokenizer:
    """An empty tokenizer that holds the given components."""
    model = {"type": "BPE", "vocab": {}, "merges": []}
    parts = {"normalizer": normalizer, "pre_tokenizer": pre_tokenizer, "model": model}
    return tokenizers.Tokenizer.from_str(json.dumps(parts))


def normalizing_steps(normalizers: list[Component]) -> list[Step]:
    steps: list[Step] = []
    for local, parts in groupby(normalizers, lambda part: part["type"] in _LOCAL):
        if local:
            steps.append(_Local({"type": "Sequence", "normalizers": list(parts)}))
        else:
            steps.extend(map(_step, parts))
    return steps


def _step(part: Component) -> Step:
    match part:
        case {"type": "Replace", "pattern": {"String": old}, "content": new} if old:
            return partial(replace, old=old, new=new)
        case {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": new} if "\\" not in new:
            return partial(pc.replace_substring_regex, pattern=" {2,}", replacement=new)
        case {"type": "Prepend", "prepend": prefix}:
            return partial(prepend, prefix=prefix, always=True)
        case {"type": "Strip", "strip_left": True, "strip_right": True}:
            return partial(pc.utf8_trim, characters=WHITESPACE)
    normalize = library_parts(part).normalizer.normalize_str
    return lambda texts: pa.array(map(normalize, texts.to_pylist()), TEXT)


def replace(texts: Texts, *, old: str, new: str) -> Texts:
    if old.encode() not in as_ragged(texts).flat.tobytes():
        return texts
    return pc.replace_substring(texts, old, new)


def prepend(texts: Texts, *, prefix: str, always: bool) -> Texts:
    """Empty documents stay empty. Unless `always`, none gets the prefix twice."""
    keep = pc.equal(pc.binary_length(texts), 0)
    if not always:
        keep = pc.or_(keep, pc.starts_with(texts, prefix))
    return pc.if_else(keep, texts, pc.binary_replace_slice(texts, 0, 0, prefix))


class _Local:
    def __init__(self, normalizer: Component) -> None:
        self._normalize = library_parts(normalizer).normalizer.normalize_str
        self._table = np.full(CODE_POINTS, UNSEEN, np.uint8)
        self._table[:128] = list(map(self._kind_of, range(128)))

    def _kind_of(self, point: int) -> int:
        character = chr(point)
        form, category = self._normalize(character), unicodedata.category(character)
        if category in ("Cf", "Cn") or point == 0xD4E or point in _BRAHMIC:
            return STICKY
        if character == "\r" and self._normalize("\r\n") != form + self._normalize("\n"):
            return STICKY
        if point < 128:
            return ord(form) if len(form.encode()) == 1 else HARD
        combines = category in ("Mn", "Mc", "Me", "Sk") or point in _JAMO
        return UNCHANGED if form == character and not combines else HARD

    def __call__(self, texts: Texts) -> Texts:
        documents = as_ragged(texts)
        bounds = documents.offsets - documents.offsets[0]
        while not (translated := translate(documents, self._table)):
            present = unit_counts(documents, np.ones(documents.rows), byte_level=False) > 0
            new = np.flatnonzero(present & (self._table == UNSEEN))
            self._table[new] = list(map(self._kind_of, new.tolist()))
        parts, hard = translated
        if not hard.any():
            return as_arrow(Ragged(parts.values, bounds), TEXT)
        stretches = as_arrow(parts, TEXT).filter(hard).dictionary_encode()
        forms = pa.array(map(self._normalize, stretches.dictionary.to_pylist()), TEXT)
        choice = np.arange(parts.rows)
        choice[hard] = parts.rows + stretches.indices.to_numpy()
        values, offsets = as_ragged(pa.concat_arrays([as_arrow(parts, TEXT), forms]).take(choice))
        return as_arrow(Ragged(values, offsets[np.searchsorted(parts.offsets, bounds)]), TEXT)
