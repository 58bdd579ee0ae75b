"""Tokens as people read them."""

from collections.abc import Iterable

from toksmith.tokenizer.engines.json import JsonEngine
from toksmith.tokenizer.tokenizer import Tokenizer
from toksmith.words.components import affixes

_VISIBLE = {code: 0x2400 + code for code in range(32)} | {10: "↵", 9: "⇥", 127: "␡"}
_VISIBLE |= {code: f"\\u{code:04x}" for code in range(0x80, 0xA0)}


def labels(tokenizer: Tokenizer, ids: Iterable[int]) -> list[str]:
    """Control characters are made visible, a stray byte is written as \\xe4, and affixes stay."""
    engine = tokenizer.engine
    if isinstance(engine, JsonEngine) and any(affixes(engine.spec["model"])):
        texts = (engine.tokens[number] for number in ids)
    else:
        texts = (engine.spellings[number].decode(errors="backslashreplace") for number in ids)
    return [text if text.isprintable() else text.translate(_VISIBLE) for text in texts]


def readings(tokenizer: Tokenizer) -> list[bytes]:
    """Each token as it reads within a text, with any space that an affix or a word implies."""
    engine = tokenizer.engine
    prefix, suffix = affixes(engine.spec["model"]) if isinstance(engine, JsonEngine) else ("", "")
    pairs = zip(engine.tokens, engine.spellings, strict=True)
    if prefix:
        return [text if token.startswith(prefix) else b" " + text for token, text in pairs]
    if suffix:
        return [text + b" " if token.endswith(suffix) else text for token, text in pairs]
    if engine.kind == "wordlevel" and not any(b" " in text for text in engine.spellings):
        return [b" " + text for text in engine.spellings]
    return engine.spellings
