"""The named split patterns."""

from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from toksmith.recipe.settings import SentencePiece

_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_LLAMA3 = rf"{_CONTRACTION}|{_LEAD}\p{{L}}+|\p{{N}}{{1,3}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|{_SPACES}"

PATTERNS = {
    "gpt2": r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+",
    "llama3": _LLAMA3,
    "qwen2": _LLAMA3.replace(r"\p{N}{1,3}", r"\p{N}"),
    "o200k": (
        rf"{_LEAD}{_UPPER}*{_LOWER}+{_CONTRACTION}?|{_LEAD}{_UPPER}+{_LOWER}*{_CONTRACTION}?"
        rf"|\p{{N}}{{1,3}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|{_SPACES}"
    ),
    "smiles": r"\[[^\[\]\s]+\]|Cl|Br|%[0-9][0-9]|->|<-|>>|[\s\S]",
}

Digits = Literal[1, 2, 3, "3-from-right"]
DIGIT_GROUPS: dict[Digits, str] = {
    1: r"\p{N}",
    2: r"\p{N}{1,2}",
    3: r"\p{N}{1,3}",
    "3-from-right": r"\p{N}{1,3}(?=(?:\p{N}{3})*(?!\p{N}))",
}
# How each pattern groups digits by itself.
OWN_DIGITS = {
    "gpt2": r"\p{N}+",
    "llama3": DIGIT_GROUPS[3],
    "qwen2": r"\p{N}",
    "o200k": DIGIT_GROUPS[3],
}


def with_digits(name: str, digits: Digits | None) -> str:
    """A pattern of `PATTERNS`, with digits in those groups."""
    pattern = PATTERNS[name]
    if not digits:
        return pattern
    groups = DIGIT_GROUPS[digits]
    if (
        name == "gpt2"
    ):  # As if digits were cut out first: they take no space, and end a run of them.
        return pattern.replace(r" ?\p{N}+", groups).replace(r"(?!\S)", r"(?![^\s\p{N}])")
    if name == "smiles":  # Those within an atom stay there.
        return pattern.replace(r"|[\s\S]", rf"|{groups}|[\s\S]")
    return pattern.replace(f"|{OWN_DIGITS[name]}|", f"|{groups}|")


def span_pattern(digit_groups: str) -> str:
    """The split of a tokenizer whose tokens span words: it cuts only at digits."""
    return digit_groups + r"|[^\p{N}]+"


# Where ▁ stands for a space, a ▁ in the text is first rewritten with noncharacters, so that stock
# libraries decode it exactly. The escape character escapes itself.
ESCAPES = [("\ufdd0", "\ufdd0\ufdd1"), ("▁", "\ufdd0\ufdd2")]


def sentencepiece_words(options: "SentencePiece") -> str:
    """Cuts where no piece may span. Its BPE then has fewer distinct words, and the same pairs."""
    if not options.split_by_unicode_script:
        return " *[^ ]+| +"
    space, before_space = (" ", "(?! )") if options.split_by_whitespace else ("", "")
    letter = "A-Za-z"
    sign = r"\t\n\r!-/:-@\[-`{-~" + ("0-9" if options.split_by_number else "")
    goes_on = f"[{letter}](?![{sign}{space}])|[{sign}](?![{letter}{space}])| |[^{letter}{sign}]"
    return f"(?:{goes_on}{before_space})*[\\s\\S]"
