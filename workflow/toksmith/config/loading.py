"""Validate a config, and say what is wrong with it in a line."""

import typing
from collections.abc import Iterator, Mapping

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from toksmith.errors import ToksmithError, nearest

if typing.TYPE_CHECKING:
    from toksmith.config.config import Config

Section = typing.TypeVar("Section", bound=BaseModel)
# Options that SentencePiece users know, which are keys of the tokenizer here.
_MOVED = {
    "add_dummy_prefix": "prefix_space",
    "byte_fallback": "byte_fallback",
    "control_symbols": "special_tokens",
    "max_sentencepiece_length": "max_token_length",
    "model_type": "model",
    "vocab_size": "vocab_size",
}


def validate(settings: Mapping[str, object]) -> "Config":
    from toksmith.config.config import Config  # A command that has only a corpus starts sooner.

    return validated(Config, settings)


def validated(section: type[Section], settings: Mapping[str, object]) -> Section:
    try:
        return section.model_validate(_plain(settings, "the top level"))
    except ValidationError as failure:
        # An unknown key is the likeliest cause of the other errors; a deeper error says more.
        errors = failure.errors()
        first = min(errors, key=lambda e: (e["type"] != "extra_forbidden", -len(_keys(e["loc"]))))
        raise ToksmithError(f"Config error: {_describe(first)}") from None


def _plain(value: object, where: str) -> object:
    if not isinstance(value, Mapping):
        return value
    if any(isinstance(name, bool) for name in value):
        raise ToksmithError(
            f"Config error: {where}: YAML reads a key such as no, yes, on or off as true or false; "
            "put it in quotes."
        )
    return {str(name): _plain(inner, str(name)) for name, inner in value.items()}


def _sections(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _sections(argument)


def _keys(location: tuple[int | str, ...]) -> list[str]:
    """Pydantic's location, without the names that it gives to the arms of a union."""
    arms = ("Regex", "str", "constrained-int")
    return [part for part in map(str, location) if "[" not in part and part not in (*arms, "0")]


def _section_at(keys: list[str]) -> type[BaseModel]:
    from toksmith.config.config import Config

    section: type[BaseModel] = Config
    names = iter(keys)
    for name in names:
        if field := section.model_fields.get(name):
            section = next(_sections(field.annotation), section)
            if typing.get_origin(field.annotation) is dict:
                next(names, None)
    return section


def _describe(error: ErrorDetails) -> str:
    keys = _keys(error["loc"])
    where = ".".join(keys)
    match error["type"]:
        case "extra_forbidden" if keys[-2:-1] == ["sentencepiece"] and keys[-1] in _MOVED:
            problem = f"set the tokenizer's own `{_MOVED[keys[-1]]}` instead"
        case "extra_forbidden":
            problem = f"unknown key; {nearest(keys[-1], _section_at(keys[:-1]).model_fields)}"
        case "missing":
            problem = "this key is needed; add it"
        case "value_error":
            problem = str(error["ctx"]["error"])
        case "model_type" | "dict_type" if keys[-1] == "pattern":
            problem = "write it as {regex: ...}"
        case "model_type" | "dict_type":
            problem = f"needs `key: value` entries, not {error['input']!r}"
        case _:
            wanted = error["msg"].removeprefix("Input ").removeprefix("Value ")
            problem = f"{wanted}, not {error['input']!r}"
            if keys[-1] == "pattern":
                problem += "; or give {regex: ...}"
    return (f"{where}: " if where else "") + problem + ("" if problem.endswith("?") else ".")
