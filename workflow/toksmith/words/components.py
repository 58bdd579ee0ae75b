"""Read the components of a tokenizer.json. `tokenizers` gives no types for that format."""

from collections.abc import Set
from typing import Any

Spec = dict[str, Any]  # A parsed tokenizer.json.
Component = dict[str, Any]  # One of its parts, such as the normaliser or the model.
BYTES_UNSPLIT: Component = {
    "type": "ByteLevel",
    "add_prefix_space": False,
    "trim_offsets": False,
    "use_regex": False,
}


def flatten(component: Component | None) -> list[Component]:
    """The steps of a component, out of any nested Sequences."""
    if not component:
        return []
    if component["type"] != "Sequence":
        return [component]
    inner = next(value for value in component.values() if isinstance(value, list))
    return [step for part in inner for step in flatten(part)]


def is_byte_level(spec: Spec) -> bool:
    steps = flatten(spec["pre_tokenizer"]) or flatten(spec["normalizer"])[-1:]
    return any(step["type"] == "ByteLevel" for step in steps)


def model_type(model: Component) -> str:
    """Early files leave it out."""
    if "type" in model or "merges" in model:
        return str(model.get("type", "BPE"))
    if isinstance(model["vocab"], list):
        return "Unigram"
    return "WordPiece" if "max_input_chars_per_word" in model else "WordLevel"


def model_ids(model: Component) -> dict[str, int]:
    vocab = model["vocab"]
    return vocab if isinstance(vocab, dict) else {piece: n for n, (piece, _) in enumerate(vocab)}


def ids_among(model: Component, tokens: Set[str]) -> dict[str, int]:
    """Of those tokens that the model has. For a few, it is much quicker than `model_ids`."""
    vocab = model["vocab"]
    if isinstance(vocab, dict):
        return {token: vocab[token] for token in tokens if token in vocab}
    return {piece: n for n, (piece, _) in enumerate(vocab) if piece in tokens}


def affixes(model: Component) -> tuple[str, str]:
    """The prefix that continues a word and the suffix that ends one; empty if there is none."""
    return model.get("continuing_subword_prefix") or "", model.get("end_of_word_suffix") or ""


def merges_of(model: Component) -> list[list[str]]:
    return [merge.split(" ") if isinstance(merge, str) else merge for merge in model["merges"]]


def all_ids(spec: Spec) -> dict[str, int]:
    return model_ids(spec["model"]) | {t["content"]: t["id"] for t in spec["added_tokens"]}


def tokens_by_id(spec: Spec) -> list[str]:
    """An id that no token has gets an empty string. A Unigram model may list a piece twice."""
    vocab, ids = spec["model"]["vocab"], {t["content"]: t["id"] for t in spec["added_tokens"]}
    tokens = [piece for piece, _ in vocab] if isinstance(vocab, list) else []
    if isinstance(vocab, dict):
        ids = vocab | ids
    tokens += [""] * (max(ids.values(), default=-1) + 1 - len(tokens))
    for token, number in ids.items():
        tokens[number] = token
    return tokens


def number_added_tokens(spec: Spec) -> None:
    """As the library does, whatever ids the file states: those that the model lacks follow it."""
    added = spec["added_tokens"]
    ids = ids_among(spec["model"], {token["content"] for token in added}) if added else {}
    following = len(spec["model"]["vocab"])
    for token in added:
        token["id"] = ids.setdefault(token["content"], following)
        following += token["id"] == following


def templated_tokens(spec: Spec) -> list[str]:
    """Those that its post-processor adds."""
    tokens = []
    for step in flatten(spec["post_processor"]):
        tokens += [
            t for special in step.get("special_tokens", {}).values() for t in special["tokens"]
        ]
        tokens += [step[role][0] for role in ("cls", "sep") if role in step]
    return tokens


def renumber(post_processor: Component | None, ids: dict[str, int]) -> None:
    for step in flatten(post_processor):
        for special in step.get("special_tokens", {}).values():
            special["ids"] = [ids[token] for token in special["tokens"]]
        for role in {"cls", "sep"} & step.keys():
            step[role] = [step[role][0], ids[step[role][0]]]


def regex_split(pattern: str) -> Component:
    return {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False}


def added_token(content: str, number: int, *, special: bool) -> Component:
    matching = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    return {"id": number, "content": content, **matching, "special": special}


def has_exact_sums(unigram: Component) -> bool:
    """Whether its scores add up to the same in any order, as multiples of 1/64 do."""
    return all(float(score * 64).is_integer() for _, score in unigram["vocab"])
