"""A recipe's blueprint. For `like`, `extend` and `shrink`, it is read out of the base."""

from toksmith.errors import ToksmithError
from toksmith.recipe.roles import usual_roles
from toksmith.recipe.settings import Recipe
from toksmith.tokenizer.stored import StoredTokenizer
from toksmith.training.adapting.configuration import configuration_of
from toksmith.training.pipeline import pipeline
from toksmith.training.vocabulary import Blueprint
from toksmith.words.byte_alphabet import is_misread
from toksmith.words.components import (
    Spec,
    affixes,
    all_ids,
    is_byte_level,
    model_type,
    templated_tokens,
)

_COMPONENTS = ("normalizer", "pre_tokenizer", "post_processor", "decoder")


def blueprint_of(recipe: Recipe, stored: StoredTokenizer | None = None) -> Blueprint:
    if stored is None:
        return Blueprint(recipe, pipeline(recipe))
    base, spec = stored.load(), stored.spec()
    _check_base(recipe, spec)
    configuration = configuration_of(stored.read(), all_ids(spec))
    roles = _roles(recipe, spec, configuration.roles or base.roles)
    theirs = list(dict.fromkeys([*base.special_tokens, *roles.values(), *templated_tokens(spec)]))
    _check_new_tokens(recipe, spec, theirs)

    specials = list(dict.fromkeys([*theirs, *recipe.specials]))
    added = [*(token["content"] for token in spec["added_tokens"]), *recipe.added_tokens]
    new_specials = [token for token in recipe.specials if token not in theirs]
    prefix, suffix = affixes(spec["model"])
    settings = {
        "model": model_type(spec["model"]).lower(),
        "pattern": "none",
        "byte_level": is_byte_level(spec),
        "byte_fallback": spec["model"].get("byte_fallback", False),
        "special_tokens": specials,
        "reserved": 0,
        "added_tokens": [token for token in dict.fromkeys(added) if token not in specials],
        "roles": usual_roles(new_specials) | roles | recipe.roles,
        "continuing_prefix": prefix or None,
        "word_suffix": suffix or None,
    }
    components = {part: spec[part] for part in _COMPONENTS}
    return Blueprint(recipe.model_copy(update=settings), components, spec, configuration)


def _check_base(recipe: Recipe, spec: Spec) -> None:
    kind = model_type(spec["model"])
    if recipe.like and is_byte_level(spec) and not spec["pre_tokenizer"]:
        raise ToksmithError(
            "`like` cannot tell how that tokenizer was split. Use `model: unigram`."
        )
    if not recipe.like and (kind == "WordLevel" or (kind == "BPE" and any(affixes(spec["model"])))):
        raise ToksmithError(
            "`extend` and `shrink` take Unigram, WordPiece, or BPE with no prefix or suffix, and "
            "the base is none of those. Try `like`."
        )


def _roles(recipe: Recipe, spec: Spec, stated: dict[str, str]) -> dict[str, str]:
    model = spec["model"]
    if is_byte_level(spec):
        return stated
    piece = model["vocab"][model["unk_id"]][0] if model.get("unk_id") is not None else None
    unknown = model.get("unk_token") or piece or stated.get("unk") or (recipe.like and "<unk>")
    return stated | {"unk": unknown} if unknown else stated


def _check_new_tokens(recipe: Recipe, spec: Spec, specials: list[str]) -> None:
    old = all_ids(spec)
    for token in recipe.specials:
        if token in old and token not in specials:
            raise ToksmithError(
                f"{token} is an ordinary token of the base, which text needs. Give the special "
                "token another spelling."
            )
    for token in (*recipe.specials, *recipe.added_tokens):
        if token not in old and is_byte_level(spec) and is_misread(token):
            raise ToksmithError(f"Byte-level decoders would misread {token}. Spell it in ASCII.")
