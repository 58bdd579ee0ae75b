"""A recipe's steps around the model, as the components of a tokenizer.json."""

from toksmith.recipe.patterns import DIGIT_GROUPS, ESCAPES, PATTERNS, with_digits
from toksmith.recipe.settings import DROP_WHITESPACE, Recipe, Regex, template_items
from toksmith.training.backends import BACKENDS
from toksmith.training.models import model_of
from toksmith.words.components import Component, Spec, regex_split

_BUILT_IN = {"words": "Whitespace", "whitespace": "WhitespaceSplit", "bert": "BertPreTokenizer"}


def pipeline(recipe: Recipe) -> Spec:
    normalizing, split = _normalizing(recipe), _pre_tokenizer(recipe, split_pattern(recipe))
    if model_of(recipe).maps_bytes_in_normalizer(recipe):
        normalizing, split = [*normalizing, {"type": "ByteLevel"}], None
    return {
        "normalizer": _sequence("normalizers", normalizing),
        "pre_tokenizer": split,
        "post_processor": _post_processor(recipe),
        "decoder": _decoder(recipe),
    }


def counting_components(recipe: Recipe, *, spans: bool = False) -> Spec:
    """The normaliser and pre-tokenizer that give the words to count, or else the `spans`."""
    if pattern := BACKENDS[recipe.backend].own_split(recipe):
        return {"normalizer": None, "pre_tokenizer": _pre_tokenizer(recipe, pattern)}
    recipe = recipe.model_copy(update={"trim_offsets": False})
    pattern = split_pattern(recipe) if spans else _word_pattern(recipe)
    return {
        "normalizer": _sequence("normalizers", _normalizing(recipe)),
        "pre_tokenizer": _pre_tokenizer(recipe, pattern),
    }


def split_pattern(recipe: Recipe) -> str | None:
    """The expression that the finished tokenizer splits by, if it has one."""
    return model_of(recipe).span_pattern(recipe) or _word_pattern(recipe)


def losses(recipe: Recipe) -> list[str]:
    """Why decoding may not give the text back; empty if it always does."""
    reasons = [f"{step} normalisation" for step in recipe.normalize]
    if recipe.lowercase:
        reasons.append("lower case")
    if recipe.pattern in DROP_WHITESPACE:
        reasons.append("whitespace is dropped")
    if not (recipe.byte_level or recipe.byte_fallback):
        reasons.append(f"unknown {model_of(recipe).lost_units()} become {recipe.roles.get('unk')}")
    if recipe.pre_tokenizer or recipe.decoder:
        reasons.append("a custom step may change text")
    return reasons


def _word_pattern(recipe: Recipe) -> str | None:
    if isinstance(recipe.pattern, Regex):
        return recipe.pattern.regex
    return with_digits(recipe.pattern, recipe.digits) if recipe.pattern in PATTERNS else None


def _pre_tokenizer(recipe: Recipe, pattern: str | None) -> Component | None:
    if recipe.byte_level and pattern == PATTERNS["gpt2"]:
        return _byte_level(recipe, use_regex=True)
    steps: list[Component] = []
    if pattern:
        steps.append(regex_split(pattern))
    elif recipe.pattern == "metaspace":
        split = not recipe.sentencepiece or recipe.model == "wordlevel"
        steps.append(
            {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "never", "split": split}
        )
    elif recipe.pattern != "none":
        steps.append({"type": _BUILT_IN[str(recipe.pattern)]})
    if recipe.digits and not pattern:
        steps.append(regex_split(DIGIT_GROUPS[recipe.digits]))
    if recipe.byte_level:
        steps.append(_byte_level(recipe, use_regex=False))
    return _sequence("pretokenizers", steps)


def _sequence(key: str, steps: list[Component]) -> Component | None:
    return {"type": "Sequence", key: steps} if len(steps) > 1 else next(iter(steps), None)


def _replace(old: str, new: str) -> Component:
    return {"type": "Replace", "pattern": {"String": old}, "content": new}


def _byte_level(recipe: Recipe, *, use_regex: bool) -> Component:
    flags = {"add_prefix_space": False, "trim_offsets": recipe.trim_offsets, "use_regex": use_regex}
    return {"type": "ByteLevel", **flags}


def _normalizing(recipe: Recipe) -> list[Component]:
    special: dict[str, list[Component]] = {
        "strip_accents": [{"type": "NFD"}, {"type": "StripAccents"}],
        "strip": [{"type": "Strip", "strip_left": True, "strip_right": True}],
        "bert": [
            {
                "type": "BertNormalizer",
                "clean_text": True,
                "handle_chinese_chars": True,
                "strip_accents": None,
                "lowercase": recipe.lowercase,
            }
        ],
    }
    steps = [
        step for name in recipe.normalize for step in special.get(name, [{"type": name.upper()}])
    ]
    if recipe.lowercase and "bert" not in recipe.normalize:
        steps.append({"type": "Lowercase"})
    if recipe.pattern == "metaspace":
        steps += [_replace(plain, escaped) for plain, escaped in ESCAPES]
    if recipe.prefix_space:
        steps.append({"type": "Prepend", "prepend": " "})
    return steps


def _decoder(recipe: Recipe) -> Component | None:
    if recipe.word_suffix:
        return {"type": "BPEDecoder", "suffix": recipe.word_suffix}
    if recipe.continuing_prefix or (
        recipe.pattern in DROP_WHITESPACE and not (recipe.byte_level or recipe.byte_fallback)
    ):
        # With a prefix that no token has, this decoder puts a space between all tokens.
        return {
            "type": "WordPiece",
            "prefix": recipe.continuing_prefix or "\ufdd3",
            "cleanup": False,
        }
    if recipe.byte_level:
        steps = [_byte_level(recipe, use_regex=True)]
    elif recipe.byte_fallback:
        steps = [{"type": "ByteFallback"}, {"type": "Fuse"}]
    else:
        steps = [{"type": "Fuse"}]
    if recipe.pattern == "metaspace":
        steps += [
            _replace("▁", " "),
            *(_replace(escaped, plain) for plain, escaped in ESCAPES[::-1]),
        ]
    if recipe.prefix_space:
        steps.append({"type": "Strip", "content": " ", "start": 1, "stop": 0})
    return _sequence("decoders", steps)


def _post_processor(recipe: Recipe) -> Component | None:
    """Its ids are filled in once the vocabulary is laid out."""
    steps = [_byte_level(recipe, use_regex=True)] if recipe.trim_offsets else []
    if recipe.template:
        single = template_items(recipe.template.single)
        pair = single + [(name.replace("$A", "$B"), 1) for name, _ in single]
        if recipe.template.pair:
            pair = template_items(recipe.template.pair)
        names = sorted({name for name, _ in single + pair} - {"$A", "$B"})
        steps.append(
            {
                "type": "TemplateProcessing",
                "single": [_template_item(*item) for item in single],
                "pair": [_template_item(*item) for item in pair],
                "special_tokens": {
                    name: {"id": name, "ids": [], "tokens": [name]} for name in names
                },
            }
        )
    return _sequence("processors", steps)


def _template_item(name: str, type_id: int) -> Component:
    if name in ("$A", "$B"):
        return {"Sequence": {"id": name[1], "type_id": type_id}}
    return {"SpecialToken": {"id": name, "type_id": type_id}}
