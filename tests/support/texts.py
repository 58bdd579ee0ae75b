"""Text for tests: generated, or taken from this interpreter's standard library."""

import random
import sysconfig
from functools import cache
from pathlib import Path

import pyarrow as pa
from hypothesis import strategies as st

from toksmith.arrays import TEXT

_AWKWARD = [
    *"ab \n\t'/.,#_1A",
    *(
        "aaaa",
        "  ",
        "\r\n",
        "'s",
        "'LL",
        "ſ",
        "K",
        "é",
        "e\u0301",
        "İ",
        "ß",
        "ǅ",
        "ﬁ",
        "Σ",
        "123456",
    ),
    *("\x00", "\x1c", "\x85", "\xa0", "\u2028", "\u3000", "\u200d", "\ufeff", "\ufdd0", "▁", "▅"),
    *(
        "日本",
        "語A",
        "ᄀ",
        "ᅡ",
        "हिन्दी",
        "٣",
        "🙂",
        "<s>",
        "</s>",
        "<unk>",
        "<0x41>",
        "</w>",
        "[CLS]",
    ),
    *("Cl", "[nH]", "%12", "->", ">>", "[", "]"),
]
text = st.lists(st.sampled_from(_AWKWARD) | st.characters(codec="utf-8"), max_size=40).map("".join)
texts = st.lists(text, min_size=1, max_size=8)

STEP = """
class Step:
    def pre_tokenize(self, text): text.split(lambda _, part: part.split("e", "isolated"))
    def decode(self, tokens): return "".join(tokens)
"""
SCRIPTS = {
    "latin": "etaoinshrdlu",
    "greek": "αεοιντσρπκμλ",
    "hindi": "कखगमनरसािीेो",
    "han": "的一是不了人我在有他这中",
}


def as_array(documents):
    return pa.array(documents, TEXT)


def sentences(count, seed=0, script="latin", words=12):
    """Zipf-distributed words of an invented language."""
    lexicon_random, draw = random.Random(script), random.Random(seed)
    lexicon = [
        "".join(lexicon_random.choices(SCRIPTS[script], k=lexicon_random.randint(2, 8)))
        for _ in range(1500)
    ]
    weights = [1 / rank for rank in range(1, len(lexicon) + 1)]
    drawn = draw.choices(lexicon, weights, k=count * words)
    gap = "" if script == "han" else " "
    return [gap.join(drawn[n * words : (n + 1) * words]) + f" {seed}.{n}" for n in range(count)]


@cache
def source_code():
    """About 400 kB of Python, in documents of 25 lines."""
    folder = Path(sysconfig.get_path("stdlib"))
    lines = [
        line
        for name in ("argparse", "difflib", "inspect", "tarfile")
        for line in (folder / f"{name}.py").read_text(encoding="utf-8").splitlines(keepends=True)
    ]
    documents = ["".join(lines[at : at + 25]) for at in range(0, len(lines), 25)]
    return documents + ["a <s>b</s> <unk> [CLS] x</w>y ## <0x41> a▁b ▅ é 日本語\r\n"] * 30


def molecules(count, seed=0):
    draw = random.Random(seed)
    parts = [
        "C",
        "CC",
        "c1ccccc1",
        "Cl",
        "Br",
        "[nH]",
        "(=O)",
        "N",
        "O",
        "[C@@H]",
        "[Cl-]",
        "Sc",
        "%12",
        "[Sc]",
    ]
    return ["".join(draw.choices(parts, k=draw.randint(4, 14))) for _ in range(count)]
