"""A base's tokenizer.json with more tokens, or with fewer."""

import copy
from collections.abc import Collection, Sequence

from toksmith.words.components import (
    Spec,
    added_token,
    all_ids,
    merges_of,
    model_ids,
    model_type,
    renumber,
    tokens_by_id,
)

NEVER = -10_000.0  # The Unigram score of a reserved piece, so that its own text does not match it.
_UNSAVED = {"truncation": None, "padding": None}


def with_more(
    base: Spec,
    tokens: Sequence[str],
    merges: Sequence[tuple[str, str]] = (),
    scores: Sequence[float] = (),
) -> Spec:
    """The base's added tokens join the model's table, or the library would renumber them."""
    old, kind = tokens_by_id(base), model_type(base["model"])
    model = base["model"] | {"type": kind}
    if kind == "Unigram":
        added = [[token, NEVER] for token in old[len(model["vocab"]) :]]
        model["vocab"] = [*model["vocab"], *added, *map(list, zip(tokens, scores, strict=True))]
    else:
        model["vocab"] = all_ids(base) | {token: n for n, token in enumerate(tokens, len(old))}
    if kind == "BPE":
        model["merges"] = [*merges_of(base["model"]), *map(list, merges)]
    return base | _UNSAVED | {"model": model}


def with_added(spec: Spec, specials: Sequence[str], ordinary: Sequence[str]) -> Spec:
    """Those that it lacks take the last ids."""
    ids, listed = all_ids(spec), {token["content"] for token in spec["added_tokens"]}
    wanted = [token for token in (*specials, *ordinary) if token not in listed]
    new = [token for token in wanted if token not in ids]
    has_gaps, first = len(ids) <= max(ids.values()), len(tokens_by_id(spec))
    if has_gaps and model_type(spec["model"]) != "Unigram":  # The library would fill a gap.
        spec = with_more(spec, new)
    ids |= {token: number for number, token in enumerate(new, first)}
    added = [added_token(token, ids[token], special=token in specials) for token in wanted]
    return spec | {"added_tokens": [*spec["added_tokens"], *added]}


def with_only(base: Spec, kept: Sequence[str]) -> Spec:
    """`kept` is in the base's order, and has all its added tokens."""
    ids, old = {token: number for number, token in enumerate(kept)}, base["model"]
    model, in_table = old | {"type": model_type(old)}, model_ids(old)
    if model["type"] == "Unigram":
        model["vocab"] = [old["vocab"][in_table[token]] for token in kept if token in in_table]
        if old["unk_id"] is not None:
            model["unk_id"] = ids[old["vocab"][old["unk_id"]][0]]
    else:
        model["vocab"] = {token: ids[token] for token in kept if token in in_table}
    if model["type"] == "BPE":
        model["merges"] = _merges_within(merges_of(old), ids)
    post_processor = copy.deepcopy(base["post_processor"])
    renumber(post_processor, ids)
    added = [token | {"id": ids[token["content"]]} for token in base["added_tokens"]]
    changes = {"model": model, "post_processor": post_processor, "added_tokens": added}
    return base | _UNSAVED | changes


def _merges_within(merges: list[list[str]], kept: Collection[str]) -> list[list[str]]:
    return [[a, b] for a, b in merges if a + b in kept and a in kept and b in kept]
