"""An entry of `tokenizers`: fill in what it leaves out, and refuse what no backend can honour.

Here are the rules that span models. A model's own are in training/models, and a backend's in
training/backends.
"""

import re
from collections import Counter

from toksmith.errors import nearest, require
from toksmith.recipe import chat
from toksmith.recipe.roles import usual_roles
from toksmith.recipe.settings import DROP_WHITESPACE, Recipe, Regex, template_items
from toksmith.training.backends import BACKENDS
from toksmith.training.models import MODELS, model_of
from toksmith.words.byte_alphabet import is_misread

# What each use of a base leaves to the config; the rest comes from the base.
_WITH_ANY_BASE = {"dataset", "backend", "vocab_size", "padding", "max_length", "embeddings"}
_WITH_ANY_BASE |= {
    "extend",
    "shrink",
    "like",
    "min_word_count",
    "word_budget",
    "max_count_per_document",
}
_OF_LEARNING = {"min_frequency", "max_token_length", "max_alphabet"}
BESIDE_A_BASE = {
    "shrink": _WITH_ANY_BASE,
    "like": _WITH_ANY_BASE | _OF_LEARNING,
    "extend": _WITH_ANY_BASE | _OF_LEARNING | {"special_tokens", "added_tokens", "roles"},
}


def completed(recipe: Recipe) -> Recipe:
    for kind, name, known in (
        ("backend", recipe.backend, BACKENDS),
        ("model", recipe.model, MODELS),
    ):
        if name not in known:
            raise ValueError(f"no {kind} is named {name}; {nearest(name, known)}")
    if recipe.base:
        _check_base(recipe)
        tokens = [*recipe.special_tokens, *recipe.roles.values()]
        recipe = recipe.model_copy(update={"special_tokens": list(dict.fromkeys(tokens))})
        _check_names(recipe)
    else:
        require(not recipe.embeddings, "`embeddings` needs `extend`, `shrink` or `like`")
        recipe = _with_special_tokens(_with_defaults(recipe))
        _check_model(recipe)
        _check_units(recipe)
        BACKENDS[recipe.backend].check(recipe)
        require(
            not recipe.max_count_per_document or BACKENDS[recipe.backend].trains_on_counts(recipe),
            "these settings train on text, not on counts; remove `max_count_per_document`",
        )
        _check_tokens(recipe)
        _check_template(recipe)
    _check_sizes(recipe)
    _check_pattern(recipe)
    return recipe


def _with_defaults(recipe: Recipe) -> Recipe:
    """Defaults are lossless wherever the model can be."""
    given = {
        key: value for key, value in recipe if key in recipe.model_fields_set and value is not None
    }
    values = model_of(recipe).defaults(recipe) | BACKENDS[recipe.backend].defaults(recipe) | given
    affixed = values.get("continuing_prefix") or recipe.word_suffix
    if affixed:
        values.setdefault("pattern", "whitespace")
    elif recipe.byte_fallback or not recipe.byte_level:
        values.setdefault("pattern", "metaspace")
    loses_spaces = affixed or values.get("pattern") in DROP_WHITESPACE
    over_characters = loses_spaces or recipe.byte_fallback or values.get("pattern") == "metaspace"
    values.setdefault("byte_level", not over_characters)
    values.setdefault("byte_fallback", not (values["byte_level"] or loses_spaces))
    return recipe.model_copy(update=values)


def _with_special_tokens(recipe: Recipe) -> Recipe:
    tokens = list(recipe.special_tokens)
    tokens += dict.fromkeys(token for token in recipe.roles.values() if token not in tokens)
    roles = usual_roles(tokens) | {str(role): token for role, token in recipe.roles.items()}
    if recipe.chat_template:
        source = chat.source_of(recipe.chat_template)
        stand_ins = dict.fromkeys(chat.roles_used(source), "")
        tokens += [
            token for token in chat.special_tokens_in(source, stand_ins) if token not in tokens
        ]
        roles = usual_roles(tokens) | roles
        if "<|im_end|>" in tokens:
            roles.setdefault("eos", "<|im_end|>")
        for role in sorted(stand_ins.keys() - roles.keys()):
            raise ValueError(f"`chat_template` prints {role}_token; add `roles: {{{role}: TOKEN}}`")
    if not recipe.byte_level and "unk" not in roles:
        roles["unk"] = model_of(recipe).unknown_token()
        tokens.append(roles["unk"])
    return recipe.model_copy(
        update={"special_tokens": tokens, "roles": dict(sorted(roles.items()))}
    )


def _check_base(recipe: Recipe) -> None:
    bases = [key for key in BESIDE_A_BASE if getattr(recipe, key)]
    require(len(bases) == 1, f"give `{bases[-1]}` or `{bases[0]}`, not both")
    for key in sorted(recipe.model_fields_set - BESIDE_A_BASE[recipe.purpose]):
        require(key not in _OF_LEARNING, f"`shrink` learns no token; remove `{key}`")
        raise ValueError(f"`{key}` comes from {recipe.base}; remove it")
    require(
        recipe.like or recipe.backend == "native", f"`{recipe.purpose}` needs `backend: native`"
    )
    require(recipe.backend != "sentencepiece", "`like` needs the native or the huggingface backend")


def _check_model(recipe: Recipe) -> None:
    model = model_of(recipe)
    able = " or ".join(model.backends)
    require(
        recipe.backend in model.backends,
        f"{recipe.backend} cannot train {recipe.model}; use `backend: {able}`",
    )
    for key in {other.own_key for other in MODELS.values()} - {model.own_key}:
        owners = " or ".join(name for name, other in MODELS.items() if other.own_key == key)
        require(not (key and getattr(recipe, key)), f"`{key}` needs `model: {owners}`")
    model.check(recipe)


def _check_units(recipe: Recipe) -> None:
    if recipe.byte_level:
        require(
            not recipe.byte_fallback, "`byte_fallback` is for characters; set `byte_level: false`"
        )
        require(recipe.pattern != "metaspace", "`metaspace` needs `byte_level: false`")
        require(
            recipe.model == "bpe" or recipe.pattern not in DROP_WHITESPACE,
            f"{recipe.model} with the pattern {recipe.pattern} needs `byte_level: false`",
        )
        require(not recipe.max_alphabet, "`max_alphabet` needs `byte_level: false`")
    else:
        require(not recipe.trim_offsets, "`trim_offsets` needs `byte_level: true`")
    if recipe.continuing_prefix or recipe.word_suffix:
        require(model_of(recipe).takes_affixes, "only BPE and WordPiece take affixes")
        require(
            not (recipe.continuing_prefix and recipe.word_suffix),
            "give `continuing_prefix` or `word_suffix`, not both",
        )
        require(
            recipe.pattern in (*DROP_WHITESPACE, "none")
            and not (recipe.byte_level or recipe.byte_fallback),
            "a prefix or suffix stands for spaces: use the pattern words, whitespace or bert, "
            "and no `byte_level` or `byte_fallback`",
        )


def _check_names(recipe: Recipe) -> None:
    for token, times in Counter([*recipe.special_tokens, *recipe.added_tokens]).items():
        require(times == 1, f"the token {token} is listed twice; remove one")
        require(
            not re.fullmatch(r"<0x..>|<\|reserved_\d+\|>", token),
            f"{token} is kept for our use; rename it",
        )


def _check_tokens(recipe: Recipe) -> None:
    require(
        not (recipe.added_tokens and recipe.prefix_space),
        "a space would follow each of the `added_tokens`; set `prefix_space: false`",
    )
    _check_names(recipe)
    for token in (*recipe.special_tokens, *recipe.added_tokens):
        require(
            not (recipe.byte_level and is_misread(token)),
            f"byte-level decoders would misread the token {token}; spell it in ASCII",
        )
    if recipe.padding == "max_length":
        require(recipe.max_length, "`padding: max_length` needs a `max_length`")
        require("pad" in recipe.roles, "padding needs `roles: {pad: TOKEN}`")
    for key, step in (("pre_tokenizer", recipe.pre_tokenizer), ("decoder", recipe.decoder)):
        require(not step or re.fullmatch(r".+:\w+", step), f"write `{key}` as file.py:Class")


def _check_template(recipe: Recipe) -> None:
    for kind, texts in (("single", ["$A"]), ("pair", ["$A", "$B"])):
        if template := getattr(recipe.template, kind, None):
            others = [name for name, _ in template_items(template) if name not in recipe.specials]
            require(
                others == texts,
                f"`template.{kind}` must hold {' and '.join(texts)} and special tokens, but has "
                f"{' '.join(others) or 'no text'}; list its tokens in `special_tokens`",
            )


def _check_sizes(recipe: Recipe) -> None:
    sizes = recipe.vocab_size or []
    least = 1 if recipe.base else recipe.fixed_ids + (256 if recipe.byte_level else 1)
    require(sizes or not model_of(recipe).needs_a_size, "add a `vocab_size`, such as 32768")
    require(len(set(sizes)) == len(sizes), "`vocab_size` lists a size twice; remove one")
    require(
        all(size >= least for size in sizes),
        f"`vocab_size` counts bytes and special tokens too; make it at least {least}",
    )


def _check_pattern(recipe: Recipe) -> None:
    if isinstance(recipe.pattern, Regex):
        require(not recipe.digits, "`digits` needs a named pattern; group them in your `regex`")
        import tokenizers

        try:
            tokenizers.Regex(recipe.pattern.regex)
        except Exception as error:  # The library raises a plain Exception.
            raise ValueError(f"`pattern` is not a valid expression ({error}); mend it") from None
