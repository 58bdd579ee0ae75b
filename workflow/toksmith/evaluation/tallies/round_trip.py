"""Documents that decode exactly."""

import numpy as np
import pyarrow.compute as pc

from toksmith.arrays import as_lists, as_ragged, flags
from toksmith.evaluation.subject import Batch, Subject, Tally
from toksmith.kernels.gather import spells
from toksmith.kernels.ragged import Array
from toksmith.recipe.patterns import ESCAPES
from toksmith.tokenizer.engines.engine import Engine
from toksmith.tokenizer.engines.json import JsonEngine
from toksmith.words.components import flatten

_RESTORED = {("▁", " "), *((escaped, plain) for plain, escaped in ESCAPES)}


def prepare(subject: Subject) -> Tally:
    engine, spellings = subject.tokenizer.engine, subject.spellings
    stripped = _stripped_spaces(engine)
    has_line_ends = b"\n" in spellings.flat.tobytes() or bool(getattr(engine, "custom_steps", None))

    def tally(batch: Batch) -> dict[str, Array]:
        exact = np.zeros(batch.ids.rows, bool)
        if stripped is not None:
            exact = spells(batch.ids, spellings, as_ragged(batch.documents), stripped)
        unsure = ~exact
        if not has_line_ends:  # No token can give one back, so there is no need to decode.
            unsure &= ~flags(pc.match_substring(batch.documents, "\n"))
        if unsure.any():
            decoded = engine.decode(as_lists(batch.ids).filter(unsure).to_pylist())
            texts = batch.documents.filter(unsure).to_pylist()
            exact[unsure] = [ours == theirs for ours, theirs in zip(decoded, texts, strict=True)]
        return {"exact": exact}

    return tally


def _stripped_spaces(engine: Engine) -> int | None:
    """If decoding only joins the tokens' spellings: how many leading spaces it then takes off."""
    if not isinstance(engine, JsonEngine) or "decoder" in engine.custom_steps:
        return None
    steps = [
        step
        for step in flatten(engine.spec["decoder"])
        if (step.get("pattern", {}).get("String"), step.get("content")) not in _RESTORED
    ]
    strip = {"type": "Strip", "content": " ", "start": 1, "stop": 0}
    prepends = any(step["type"] == "Prepend" for step in flatten(engine.spec["normalizer"]))
    stripped = prepends and steps[-1:] == [strip]
    kinds = [step["type"] for step in steps[: len(steps) - stripped]]
    return int(stripped) if kinds in (["ByteLevel"], ["Fuse"], ["ByteFallback", "Fuse"]) else None
