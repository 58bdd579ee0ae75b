"""The normaliser and pre-tokenizer of a tokenizer.json, run natively on many documents."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from toksmith.arrays import TEXT, Texts, as_arrow, as_ragged, blocks, bytes_expression, flags
from toksmith.kernels.ragged import Array, Ragged, grown
from toksmith.kernels.split import END, Automaton, Scanner
from toksmith.kernels.word_table import WordTable
from toksmith.recipe.patterns import DIGIT_GROUPS, PATTERNS
from toksmith.words.automaton import compile_pattern
from toksmith.words.code_points import NUMERIC, WHITESPACE, outside_words
from toksmith.words.components import Component, flatten
from toksmith.words.normalizer import Step, library_parts, normalizing_steps, prepend, replace

_SCANNED_BYTES = 1 << 20  # At once: few enough to stay in the processor's cache.
_UNSPLIT = r"[\s\S]+"
_TO_METASPACE = partial(replace, old=" ", new="▁")
_SPACE = f"[{WHITESPACE}]"
# Text that these patterns leave unmatched is a word too: the runs of letters.
_DROP_WHITESPACE = {  # A %s is for a look-ahead at digits, if they are cut out too.
    "WhitespaceSplit": f"{_SPACE}+",
    "Whitespace": f"{_SPACE}+|(?:%s{outside_words('Whitespace')})+",
    "BertPreTokenizer": f"{_SPACE}+|%s{outside_words('BertPreTokenizer')}",
}


class Cuts(NamedTuple):
    """A pre-tokenizer as one expression."""

    pattern: str
    steps: tuple[Step, ...] = ()  # They rewrite the text first.
    drops_whitespace: bool = False
    word_prefix: str = ""


@dataclass(frozen=True)
class Splitter:
    steps: list[Step]
    automaton: Automaton
    drops_whitespace: bool = False
    word_prefix: str = ""  # Each word gets it, unless it starts with it.
    normalizing: int = 0  # How many of the steps are the normaliser's.

    def prefixed(self, words: Ragged) -> Ragged:
        if not self.word_prefix:
            return words
        return as_ragged(prepend(as_arrow(words, TEXT), prefix=self.word_prefix, always=False))

    def kept(self, words: Ragged) -> Array:
        """A flag for each distinct word: does it reach the model?"""
        kept = words.values[words.offsets[:-1]] != END
        if self.drops_whitespace:
            starts = "|".join(bytes_expression(c.encode()) for c in WHITESPACE)
            kept &= ~flags(pc.match_substring_regex(as_arrow(words), f"^(?:{starts})"))
        return np.asarray(kept)


def pattern_splitter(pattern: str) -> Splitter:
    """For patterns of our own, which are known to compile."""
    automaton = compile_pattern(pattern)
    assert automaton
    return Splitter([], automaton)


def native_splitter(
    normalizer: Component | None,
    pre_tokenizer: Component | None,
    seams: Callable[[], Automaton | None] = lambda: None,
) -> Splitter | None:
    """None if only the library can split this way. Any `seams` serve where nothing else cuts."""
    rewrites = flatten(normalizer)
    if rewrites[-1:] == [{"type": "ByteLevel"}] and not pre_tokenizer:  # Our words are bytes.
        rewrites.pop()
    steps = normalizing_steps(rewrites)
    if not (cuts := cuts_of(pre_tokenizer, normalizes=bool(steps))):
        return None
    automaton = (cuts.pattern is _UNSPLIT and seams()) or compile_pattern(cuts.pattern)
    if not automaton:
        return None
    return Splitter(
        [*steps, *cuts.steps], automaton, cuts.drops_whitespace, cuts.word_prefix, len(steps)
    )


def cuts_of(pre_tokenizer: Component | None, *, normalizes: bool) -> Cuts | None:
    # The library fills in what older files leave out.
    parts = flatten(json.loads(library_parts(None, pre_tokenizer).to_str())["pre_tokenizer"])
    digits = ""
    match parts:
        case [*rest, {"type": "ByteLevel", "use_regex": False, "add_prefix_space": False}]:
            parts = rest
    match parts:
        case [_, {"type": "Split", "pattern": {"Regex": groups}, "behavior": "Isolated"}] if (
            groups in DIGIT_GROUPS.values()
        ):
            parts, digits = parts[:1], f"{groups}|"
    no_digit = r"(?!\p{N})" if digits else ""
    match parts:
        case [{"type": kind}] if kind in _DROP_WHITESPACE:
            if kind == "Whitespace":  # It has cut between 2 and ², which is outside words.
                sides = (rf"(?:(?{side}{outside_words(kind)})\p{{N}})" for side in "!=")
                digits = "".join(digits.replace(r"\p{N}", side) for side in sides)
            pattern = digits + _DROP_WHITESPACE[kind].replace("%s", no_digit)
            return Cuts(pattern, drops_whitespace=True)
        case [{"type": "Metaspace", "replacement": "▁", "prepend_scheme": "never"} as part] if (
            digits
        ):
            pattern = r"▁[^▁\p{N}]*" if part.get("split", True) else r"[^\p{N}]+"
            return Cuts(digits + pattern, (_TO_METASPACE,))
        case _ if digits:
            return None
        case []:
            return Cuts(_UNSPLIT)
        case [{"type": "ByteLevel"} as part]:
            pattern = PATTERNS["gpt2"] if part.get("use_regex", True) else _UNSPLIT
            prefix = partial(prepend, prefix=" ", always=False)
            return Cuts(pattern, (prefix,) if part["add_prefix_space"] else ())
        case [
            {"type": "Digits", "individual_digits": True},
            {"type": "ByteLevel", "add_prefix_space": False},
        ]:
            return Cuts(gpt2_after_digits())
        case [
            {"type": "WhitespaceSplit"},
            {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True},
        ]:
            return Cuts(f"{_SPACE}+|▁[^▁{WHITESPACE}]*", drops_whitespace=True, word_prefix="▁")
        case [{"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated"}]:
            return Cuts(pattern)
        case [{"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme} as part] if (
            scheme != "first" or not normalizes  # That scheme depends on offsets before then.
        ):
            prefix = partial(prepend, prefix="▁", always=False)
            steps = (_TO_METASPACE,) if scheme == "never" else (_TO_METASPACE, prefix)
            return Cuts("▁[^▁]*" if part.get("split", True) else _UNSPLIT, steps)
    return None


def gpt2_after_digits() -> str:
    """The library's `Digits` and then GPT-2's pattern, as SmolLM2 and StarCoder split."""
    kinds = (r"\p{L}", r"\p{N}", r"[^\s\p{L}\p{N}]")
    words = "|".join(f" ?(?:(?!{NUMERIC}){kind})+" for kind in kinds)
    return rf"{NUMERIC}|'s|'t|'re|'ve|'m|'ll|'d|{words}|\s+(?:(?!\S)|(?={NUMERIC}))|\s+"


class WordStream:
    """Numbers the words of documents. Word 0 stands before and after each. One for each thread."""

    def __init__(self, splitter: Splitter) -> None:
        self.table = WordTable()
        self.block = Ragged.from_bytes([])  # The documents that were numbered last.
        self._steps, self._scanner = splitter.steps, Scanner(splitter.automaton)
        self._numbers = np.empty(0, np.int32)

    def numbers(self, texts: Texts) -> Iterator[Array]:
        """Block by block; an array is good until the next is asked for."""
        for block in blocks(texts, 4 << 20):
            for step in self._steps:
                block = step(block)
            self.block, last = as_ragged(block), 0
            most = len(self.block.flat) + self.block.rows + 1
            self._numbers = grown(self._numbers, most, keep=0)
            for part in self.block.blocks(_SCANNED_BYTES):
                words = self._scanner.split(part)
                self.table.number_padded(words, self._numbers[last:])
                last += words.rows - 1  # Its closing 0 opens the next part.
            yield self._numbers[: last + 1]
