"""Find the documents that a tokenizer cannot give back, at a small part of the cost of decoding."""

from collections.abc import Callable
from functools import partial

import numpy as np

from toksmith.arrays import Texts, as_ragged
from toksmith.kernels.gather import spells
from toksmith.kernels.ragged import Array, Ragged
from toksmith.tokenizer.engines.json import JsonEngine
from toksmith.tokenizer.tokenizer import Tokenizer
from toksmith.words.byte_alphabet import UTF8_BYTES
from toksmith.words.components import Spec, flatten, is_byte_level, model_type

# From texts, their ids, and whether they are whole documents rather than a stretch of one.
LossFinder = Callable[[Texts, Ragged, bool], Array]
_FIRST_TOKENS = 64


def loss_finder(tokenizer: Tokenizer) -> LossFinder:
    engine, manifest = tokenizer.engine, tokenizer.manifest
    if manifest.get("lossy") == [] and not manifest["base"]:  # Its export has proved that.
        return _nothing
    if not isinstance(engine, JsonEngine) or engine.custom_steps:
        return partial(_by_decoding, tokenizer)
    if not is_byte_level(engine.spec) or [s["type"] for s in flatten(engine.spec["decoder"])] != [
        "ByteLevel"
    ]:
        return partial(_by_decoding, tokenizer)
    if _changes_no_text(engine.spec) and {bytes([byte]) for byte in UTF8_BYTES} <= {
        *engine.spellings
    }:
        return _nothing
    return partial(_by_spelling, Ragged.from_bytes(engine.spellings))


def _changes_no_text(spec: Spec) -> bool:
    only_cuts = all(
        step["type"] in ("ByteLevel", "Digits", "Split")
        and not step.get("add_prefix_space")
        and step.get("behavior") != "Removed"
        for step in flatten(spec["pre_tokenizer"])
    )
    strips = any(t["lstrip"] or t["rstrip"] for t in spec["added_tokens"] if not t["special"])
    return (
        only_cuts and not strips and not spec["normalizer"] and model_type(spec["model"]) == "BPE"
    )


def _nothing(texts: Texts, _ids: Ragged, _whole: bool) -> Array:
    return np.zeros(len(texts), bool)


def _by_spelling(spellings: Ragged, texts: Texts, ids: Ragged, _whole: bool) -> Array:
    return ~spells(ids, spellings, as_ragged(texts), skip=0)


def _by_decoding(tokenizer: Tokenizer, texts: Texts, ids: Ragged, whole: bool) -> Array:
    """Most losses show in a document's first tokens, so those are decoded first."""
    originals = [text if whole else text.strip(" ") for text in texts.to_pylist()]
    rows = np.split(ids.values, ids.offsets[1:-1])
    starts = tokenizer.batch_decode(row[:_FIRST_TOKENS] for row in rows)
    lossy = np.array(
        [
            not text.lstrip(" ").startswith(start.lstrip(" ")[:-4])  # It may end in half a letter.
            for text, start in zip(originals, starts, strict=True)
        ]
    )
    unsure = np.flatnonzero(~lossy).tolist()
    for row, decoded in zip(unsure, tokenizer.batch_decode(rows[n] for n in unsure), strict=True):
        lossy[row] = (decoded if whole else decoded.strip(" ")) != originals[row]
    return lossy
