"""Faults in a vocabulary itself."""

import re
import unicodedata
from collections import Counter

import numpy as np
import pyarrow.compute as pc

from toksmith.arrays import TEXT, WHOLE_CHARACTERS, as_arrow, flags
from toksmith.evaluation.measurement import Health, NarrowToken
from toksmith.evaluation.narrow import Spread
from toksmith.evaluation.subject import Subject
from toksmith.kernels.ragged import Array
from toksmith.tokenizer.engines.json import JsonEngine
from toksmith.words.components import affixes

RARE, _LONGEST_LISTED = 10, 20
_BORDER = r"[^\pL\pM\pN\s]{8}"  # Such as -------- or +---+---+.
_LETTER = re.compile(r"[^\W\d_]")


def learned_tokens(subject: Subject, inherited: Array) -> Array:
    """Which ids are judged. Those that are `inherited` from a base were trained there."""
    engine = subject.tokenizer.engine
    learned = (subject.spellings.lengths > 1) & ~inherited
    learned[list(engine.specials.values())] = False
    if isinstance(engine, JsonEngine):
        learned[[token["id"] for token in engine.spec["added_tokens"]]] = False
    return np.asarray(learned)


def vocabulary_health(
    subject: Subject, learned: Array, uses: Array | None, spread: Spread | None
) -> Health:
    """`uses` counts each id in the training text, if that is known."""
    spellings = as_arrow(subject.spellings)
    is_whole = flags(pc.match_substring_regex(spellings, WHOLE_CHARACTERS))
    is_border = np.zeros(len(is_whole), bool)
    is_border[is_whole] = flags(
        pc.match_substring_regex(spellings.filter(is_whole).view(TEXT), _BORDER)
    )
    faults = {"partial_utf8_tokens": ~is_whole, "border_tokens": is_border}
    if (unreachable := _unreachable(subject)) is not None:
        faults["unreachable_tokens"] = unreachable
    if uses is not None:
        faults |= {"absent_tokens": uses == 0, "rare_tokens": (uses > 0) & (uses < RARE)}
    narrow = {}
    if spread:
        faults["narrow_tokens"], documents = spread.is_narrow, spread.documents
        for number in np.flatnonzero(spread.is_narrow & learned).tolist():
            example = subject.tokenizer.decode(spread.examples.get(number, ()))
            narrow[number] = NarrowToken(int(documents[number]), example)

    lengths = np.where(learned, subject.spellings.lengths, 0)
    longest = np.argsort(-lengths, kind="stable")[: min(_LONGEST_LISTED, int(learned.sum()))]
    ordinary = _ordinary_spellings(subject)
    digits = max(map(len, re.findall(b"[0-9]+", b" ".join(ordinary))), default=0)
    return Health(
        {name: np.flatnonzero(found & learned).tolist() for name, found in faults.items()},
        narrow,
        longest.tolist(),
        _by_script(spellings.filter(learned).to_pylist()),
        {"max_digits": digits, "longest_token": max(map(len, ordinary), default=0)},
    )


def _by_script(spellings: list[bytes]) -> dict[str, int]:
    """Each token counts for the script of its first letter."""
    letters = (_LETTER.search(spelling.decode(errors="ignore")) for spelling in spellings)
    scripts: Counter[str] = Counter()
    for letter, count in Counter(found and found[0] for found in letters).items():
        scripts[_script_of(letter) if letter else "No letter"] += count
    return dict(scripts.most_common())


def _script_of(letter: str) -> str:
    """Unicode starts a letter's name with its script: GREEK SMALL LETTER ALPHA."""
    name = unicodedata.name(unicodedata.normalize("NFKC", letter)[0], "unnamed")
    return re.split("[ -]", name)[0].replace("CJK", "Han").capitalize()


def _ordinary_spellings(subject: Subject) -> list[bytes]:
    engine = subject.tokenizer.engine
    special = set(engine.specials.values())
    return [spelling for number, spelling in enumerate(engine.spellings) if number not in special]


def _unreachable(subject: Subject) -> Array | None:
    """Exact for BPE and Unigram: in any text, a token's span is segmented as it is alone."""
    engine, native = subject.tokenizer.engine, subject.tokenizer.bulk.native
    if not isinstance(engine, JsonEngine) or not native:
        return None
    model = engine.spec["model"]
    if any(affixes(model)):
        return None if "merges" in model else np.zeros(len(engine.tokens), bool)
    return np.asarray(native.encode_words(subject.in_words).lengths != 1)
