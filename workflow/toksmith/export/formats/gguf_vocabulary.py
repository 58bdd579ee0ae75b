"""tokenizer.gguf: a model file for llama.cpp that holds only the vocabulary.

llama.cpp has its splits and normalisers built in, so the file is written only where one of them
does what tokenizer.json does, and only if the user's text has nothing on which the two differ.
"""

import re
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from toksmith.arrays import TEXT, read_texts
from toksmith.export.formats import Facts, Obstacle
from toksmith.export.trained import Trained
from toksmith.recipe.patterns import DIGIT_GROUPS, ESCAPES, PATTERNS, span_pattern, with_digits
from toksmith.words.byte_alphabet import BYTE_PIECES, to_bytes
from toksmith.words.components import affixes, flatten, is_byte_level, merges_of, model_type
from toksmith.words.splitter import cuts_of, gpt2_after_digits

LIBRARY = None  # It has no Python library. The slow tests compare with its command.
_SPLITS = {  # Our expression -> the name under which llama.cpp has it.
    PATTERNS["gpt2"]: "trillion",  # As gpt-2, but decoding keeps the space before a comma.
    with_digits("gpt2", 1): "smollm",
    gpt2_after_digits(): "smollm",
    PATTERNS["llama3"]: "dbrx",  # Under the name lfm2, it would set `ignore_merges`.
    PATTERNS["qwen2"]: "qwen2",
    span_pattern(DIGIT_GROUPS[1]): "superbpe",
    span_pattern(DIGIT_GROUPS["3-from-right"]): "superbpe",
}
_ESCAPING = [{"type": "Replace", "pattern": {"String": a}, "content": b} for a, b in ESCAPES]
_PREFIX_SPACE = {"type": "Prepend", "prepend": " "}
_ROLE_KEYS = {"bos": "bos", "eos": "eos", "unk": "unknown", "pad": "padding", "mask": "mask"}
_ROLE_KEYS["sep"] = "seperator"  # As llama.cpp spells it.
# llama.cpp gives each of these roles a fixed id if its key is absent, and no key can unset a role.
_DEFAULTED_ROLES = {
    "gpt2": ("eos", "bos"),
    "llama": ("eos", "bos"),
    "t5": ("eos", "pad"),
    "bert": ("bos", "pad", "mask"),
}
_PLACEHOLDER = "<|no_token|>"  # The name of the byte 0xFF, which UTF-8 text never contains.
# llama.cpp also gives a role to any token with such a name, even an ordinary one.
_ROLE_NAME = re.compile(
    r"<\|\w+\|>|</s>|<(eos|end_of_\w+|fim[-_]\w+|reponame)>|[▁_]?<(EOT|PRE|SUF|MID|PAD|REPO)>"
    r"|\[(EOS|EOT|PAD)\]"
)
_OTHER_DIGIT = r"[^\PN0-9]"
_LONG_OTHER_NUMBER = "|".join(rf"\pN{{{n}}}{_OTHER_DIGIT}\pN{{{3 - n}}}" for n in range(4))
# Found by comparing the two on the characters of the Basic Multilingual Plane.
_WORDPIECE_DIFFERENCES = "|".join(
    (
        r"\p{Hangul}|\pM",
        r"[^\s\pZ\pP\p{Han}!-/:-@\[-`{-~]{101}",
        r"\S[\v\f\x{85}]+\S",
        r"[▁\x{61d}\x{890}\x{891}\x{8e2}\x{9fd}\x{a76}\x{c77}\x{c84}\x{166d}\x{2e43}-\x{2e5d}]",
    )
)


class Route(NamedTuple):
    model: str  # As llama.cpp names it.
    pre: str = "default"
    differs_on: str | None = None  # The text for which its ids are not ours.
    difference_pattern: str = ""  # An RE2 expression that matches such text.


def obstacle(trained: Trained) -> Obstacle | None:
    route = _route(trained)
    if isinstance(route, Obstacle):
        return route
    engine, role_ids = trained.engine, _assign_roles(trained, route)
    if role_ids is None:
        return Obstacle("llama.cpp needs an EOS token; add one to `special_tokens`")
    for token in filter(_ROLE_NAME.fullmatch, engine.tokens):
        if token not in engine.specials:
            return Obstacle(
                f"llama.cpp takes {token} for a special token; add it to `special_tokens`"
            )
    if route.difference_pattern and _has_match(trained, route):
        return Obstacle(f"llama.cpp gives other ids for {route.differs_on}, which your text has")
    return None


def _has_match(trained: Trained, route: Route) -> bool:
    """Search the user's text for anything on which llama.cpp differs."""
    batches = [pa.array(trained.samples, TEXT)]
    if route.model == "bert":  # The alphabet shows the whole text's letters, but not its accents.
        batches += [pa.array(trained.engine.tokens, TEXT), *read_texts(trained.sample_files)]
    matches = (pc.match_substring_regex(texts, route.difference_pattern) for texts in batches)
    return any(pc.any(flags).as_py() for flags in matches)


def _assign_roles(trained: Trained, route: Route) -> dict[str, int] | None:
    """Map each role to an id, so that none falls to an ordinary token. None if that is impossible.

    A role that the tokenizer lacks goes to its unknown token or, over bytes, to the placeholder.
    """
    engine, roles = trained.engine, trained.recipe.roles
    ids = {token: token_id for token_id, token in enumerate(engine.tokens)}
    role_ids: dict[str, int] = {
        role: ids[token] for role, token in roles.items() if role in _ROLE_KEYS
    }
    single = [item for item, _ in engine.templates[0]]
    ends = (("bos", single[0]), ("eos", single[-1]))
    role_ids |= {role: item for role, item in ends if isinstance(item, int)}
    if route.model != "gpt2":
        fallback_id = role_ids["unk"]
    elif "eos" in role_ids:
        fallback_id = role_ids["eos"]
    else:
        containing = [token for token in ids if b"\xff" in (to_bytes(token) or b"")]
        if len(containing) != 1 or _PLACEHOLDER in ids:
            return None
        fallback_id = ids[containing[0]]
    return dict.fromkeys(_DEFAULTED_ROLES[route.model], fallback_id) | role_ids


def _route(trained: Trained) -> Route | Obstacle:
    spec = trained.engine.spec
    kind = model_type(spec["model"])
    if trained.recipe.pre_tokenizer:
        return Obstacle("llama.cpp cannot run a custom `pre_tokenizer`")
    if kind == "WordLevel":
        return Obstacle("llama.cpp has no word-level model", by_a_setting=False)
    if kind == "WordPiece":
        return _wordpiece(trained)
    if any(affixes(spec["model"])):
        return Obstacle("llama.cpp's BPE has no `continuing_prefix` or `word_suffix`; remove it")
    if not is_byte_level(spec):
        return _over_characters(trained)
    if trained.recipe.model == "optimal":
        return Obstacle("llama.cpp has no byte-level Unigram", by_a_setting=False)
    if kind == "Unigram":
        return Obstacle(
            "llama.cpp has no byte-level Unigram; turn off `byte_level` and `byte_fallback`"
        )
    return _byte_level_bpe(trained)


def _byte_level_bpe(trained: Trained) -> Route | Obstacle:
    spec, recipe = trained.engine.spec, trained.recipe
    cuts = cuts_of(spec["pre_tokenizer"], normalizes=False)
    if spec["normalizer"] or (cuts and cuts.steps):
        return Obstacle(
            "llama.cpp rewrites no text; remove `normalize`, `lowercase` and `prefix_space`"
        )
    pre = _SPLITS.get(cuts.pattern if cuts else "")
    if spec["model"].get("ignore_merges"):
        pre = "lfm2" if pre == "dbrx" else None
    if pre == "superbpe" and recipe.digits != 1:
        return Route(
            "gpt2", pre, "numbers of over three digits that are not ASCII", _LONG_OTHER_NUMBER
        )
    if pre:
        return Route("gpt2", pre)
    if recipe.model == "superbpe":
        return Obstacle(
            "llama.cpp groups digits otherwise; set `digits: 1` or `digits: 3-from-right`"
        )
    if recipe.pattern in ("gpt2", "llama3", "qwen2"):
        return Obstacle("llama.cpp groups digits otherwise; set `digits: 1`, or remove `digits`")
    return Obstacle("llama.cpp does not split as this pattern does; set `pattern: llama3`")


def _over_characters(trained: Trained) -> Route | Obstacle:
    spec, recipe = trained.engine.spec, trained.recipe
    steps = [step for step in flatten(spec["normalizer"]) if step != _PREFIX_SPACE]
    if recipe.base or steps != _ESCAPING or recipe.digits not in (None, 1):
        return Obstacle(
            "over characters, llama.cpp needs `pattern: metaspace`, with no `normalize`, "
            "`lowercase` or groups of `digits`"
        )
    differs_on = "U+2581, U+FDD0, or a special token's name as text"
    names = (re.sub(r"[!-/:-@[-`{-~]", r"\\\g<0>", name) for name in trained.engine.specials)
    pattern = "|".join(["▁", "\ufdd0", *names])
    if model_type(spec["model"]) == "BPE":
        if not recipe.byte_fallback:
            return Obstacle("llama.cpp's BPE has no unknown token; set `byte_fallback: true`")
        return Route("llama", differs_on=differs_on, difference_pattern=pattern)
    if recipe.byte_fallback:
        return Obstacle(
            "llama.cpp's Unigram does not fall back to bytes; set `byte_fallback: false`"
        )
    return Route("t5", differs_on=differs_on, difference_pattern=pattern)


def _wordpiece(trained: Trained) -> Route | Obstacle:
    spec = trained.engine.spec
    steps = flatten(spec["normalizer"])
    is_uncased = [(step["type"], step.get("lowercase")) for step in steps] == [
        ("BertNormalizer", True)
    ]
    splits_as_bert = [step["type"] for step in flatten(spec["pre_tokenizer"])] == [
        "BertPreTokenizer"
    ]
    if not (is_uncased and splits_as_bert and {"cls", "sep"} <= trained.recipe.roles.keys()):
        return Obstacle("llama.cpp has only BERT's uncased WordPiece; use `preset: bert-wordpiece`")
    differs_on = "Hangul, combining marks, words of over 100 letters, or some rare symbols"
    return Route("bert", differs_on=differs_on, difference_pattern=_WORDPIECE_DIFFERENCES)


def write(trained: Trained, folder: Path) -> Facts:
    import gguf

    route, engine, recipe = _route(trained), trained.engine, trained.recipe
    assert isinstance(route, Route)
    model, role_ids = engine.spec["model"], _assign_roles(trained, route)
    assert role_ids
    kinds = dict.fromkeys(BYTE_PIECES if model.get("byte_fallback") else (), gguf.TokenType.BYTE)
    kinds |= {
        token["content"]: gguf.TokenType.USER_DEFINED for token in engine.spec["added_tokens"]
    }
    kinds |= dict.fromkeys(engine.specials, gguf.TokenType.CONTROL)
    if route.model != "gpt2":
        kinds[recipe.roles["unk"]] = gguf.TokenType.UNKNOWN
    tokens = list(engine.tokens)
    if route.model == "gpt2" and to_bytes(tokens[role_ids["eos"]]) == b"\xff":
        kinds[tokens[role_ids["eos"]]] = gguf.TokenType.CONTROL
        tokens[role_ids["eos"]] = _PLACEHOLDER
    if route.model == "bert":  # It marks the start of a word, not its continuation.
        prefix = affixes(model)[0]
        tokens = [
            t if t in kinds else t[len(prefix) :] if t.startswith(prefix) else f"▁{t}"
            for t in tokens
        ]

    writer = gguf.GGUFWriter(
        folder / "tokenizer.gguf", "bert" if route.model == "bert" else "llama"
    )
    writer.add_tokenizer_model(route.model)
    writer.add_tokenizer_pre(route.pre)
    writer.add_token_list(tokens)
    writer.add_token_types(
        [int(kinds.get(token, gguf.TokenType.NORMAL)) for token in engine.tokens]
    )
    if route.model == "gpt2":
        writer.add_token_merges([" ".join(merge) for merge in merges_of(model)])
    elif route.model == "llama":  # It makes the merge whose token has the highest score.
        writer.add_token_scores([-float(number) for number in range(len(tokens))])
    elif route.model == "t5":
        writer.add_token_scores(
            [float(score) for _, score in model["vocab"]] + [0.0] * len(recipe.added_tokens)
        )
    writer.add_add_space_prefix(recipe.prefix_space)
    writer.add_remove_extra_whitespaces(False)
    writer.add_bool("tokenizer.ggml.clean_spaces", False)
    for role, token_id in role_ids.items():
        writer.add_uint32(f"tokenizer.ggml.{_ROLE_KEYS[role]}_token_id", token_id)
    single = [item for item, _ in engine.templates[0]]
    writer.add_add_bos_token(single[0] != "A")
    writer.add_add_eos_token(single[-1] != "A")
    if templates := trained.chat_templates:
        writer.add_chat_template([{"name": n, "template": t} for n, t in templates.items()])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    return {"model": route.model, "pre": route.pre, "differs_on": route.differs_on}
