"""The words that are counted for a base: its own, unless it does not split at all."""

import re
from typing import Literal

from toksmith.recipe.patterns import PATTERNS
from toksmith.training.counting import Split
from toksmith.words.components import (
    BYTES_UNSPLIT,
    Spec,
    flatten,
    is_byte_level,
    model_ids,
    regex_split,
)

Purpose = Literal["like", "extend", "shrink"]


def split_of_base(spec: Spec, purpose: Purpose) -> Split:
    """Such a base was trained on words too. Whole documents would give tokens that span them."""
    own = Split(spec["normalizer"], spec["pre_tokenizer"])
    steps, cuts = flatten(spec["normalizer"]), flatten(spec["pre_tokenizer"])
    if purpose == "like" or any(
        cut["type"] != "Metaspace" or cut.get("split", True) for cut in cuts
    ):
        return own
    if is_byte_level(spec):
        words = {
            "type": "Sequence",
            "pretokenizers": [regex_split(PATTERNS["o200k"]), BYTES_UNSPLIT],
        }
        normalizer = {"type": "Sequence", "normalizers": steps[:-1]}
        return Split(normalizer, words) if purpose == "extend" else own
    if purpose == "shrink" and any(map(re.compile("[^▁]▁|[^ ] ").search, model_ids(spec["model"]))):
        return own
    for cut in cuts:
        steps.append({"type": "Replace", "pattern": {"String": " "}, "content": cut["replacement"]})
        if cut.get("prepend_scheme") != "never":
            steps.append({"type": "Prepend", "prepend": cut["replacement"]})
    return Split({"type": "Sequence", "normalizers": steps}, regex_split("[▁ ]*[^▁ ]+|[▁ ]+"))
