"""A tokenizer as the report's JavaScript runs it, with ids by which the page checks that."""

import msgspec

from toksmith.tokenizer.engines.json import JsonEngine
from toksmith.tokenizer.tokenizer import Tokenizer
from toksmith.words.components import (
    BYTES_UNSPLIT,
    Component,
    Spec,
    flatten,
    is_byte_level,
    merges_of,
    model_type,
)

PROBES = (
    "Hello,  world! I'm sure they'RE 1234567.89 off by 0x1F.\n\n\tif (a != b) {  \r\n",
    " naïve café e\u0301 ﬁ ① Ａ İ ß Σ a\xa0b\u3000c",
    "नमस्ते दुनिया مرحبا שלום 안녕 こんにちは 世界 👩‍👩‍👧 🇫🇮",
    "CC(=O)Oc1ccccc1Cl.[Na+] ---------- aaaaaaaaaaaaa a▁b",
)


class BrowserModel(msgspec.Struct, frozen=True):
    spec: Spec | None  # A BPE's `vocab` is a list by id, and its `merges` are ids, end to end.
    probes: list[tuple[str, list[int]]] = []


def browser_model(tokenizer: Tokenizer) -> BrowserModel:
    """It has no spec if it is no tokenizer.json, or runs Python."""
    engine = tokenizer.engine
    if not isinstance(engine, JsonEngine) or "pre_tokenizer" in engine.custom_steps:
        return BrowserModel(None)
    model: Component = engine.model | {"type": model_type(engine.model)}
    if model["type"] == "BPE":
        ids = model["vocab"]
        merges = [ids[part] for merge in merges_of(model) for part in merge]
        model |= {"vocab": engine.tokens[: max(ids.values()) + 1], "merges": merges}
    spec: Spec = engine.spec | {"model": model, "post_processor": None, "decoder": None}
    if is_byte_level(spec) and not spec["pre_tokenizer"]:  # The library has no such normaliser.
        steps = {"type": "Sequence", "normalizers": flatten(spec["normalizer"])[:-1]}
        spec |= {"normalizer": steps, "pre_tokenizer": BYTES_UNSPLIT}
    # As `encode` does, the page takes a special token's text for ordinary text.
    spec["added_tokens"] = [token for token in spec["added_tokens"] if not token["special"]]
    return BrowserModel(spec, list(zip(PROBES, engine.encode(PROBES, False), strict=True)))
