"""Which of a file's columns holds the text. If that is not plain, the user is asked.

The record {"id": 7, "chat": [{"say": "Hi"}]} has two fields: `id`, and `chat.say`, in a list.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, NoReturn

from toksmith.corpus.readers.source import Source
from toksmith.errors import ToksmithError

USUAL_NAMES = (
    *("text", "content", "body", "code", "document", "sentence"),
    *("smiles", "canonical_smiles"),
)
SURVEYED = 100  # Records, and items of a list.
_AN_ID = re.compile(r"(?i)(.*[_. ])?((uu|gu)?id|url|path|(file)?name|label|version|hash|key)")
_TOKEN_IDS = ("input_ids", "token_ids", "tokens", "ids")
_PROSE = re.compile(r"[ \x80-\U0010ffff]")
_DEEPEST = 30
Keys = tuple[str, ...]
Kind = Literal["null", "text", "bytes", "digits", "integer", "number", "flag", "other"]
_KINDS: dict[type, Kind] = {
    str: "text",
    bytes: "bytes",
    int: "integer",
    float: "number",
    bool: "flag",
}


@dataclass
class Field:
    steps: tuple[str | None, ...]  # The way to it. None enters a list.
    kind: Kind = "null"
    strings: int = 0  # In the records that were surveyed.
    size: int = 0  # Of those strings.
    prose: int = 0  # Of those among them that have a space or a letter outside ASCII.
    sample: str = ""

    @property
    def keys(self) -> Keys:
        return tuple(step for step in self.steps if step is not None)

    @property
    def name(self) -> str:
        return ".".join(self.keys)

    @property
    def in_list(self) -> bool:
        return None in self.steps

    @property
    def is_usual(self) -> bool:
        return self.kind in ("text", "null") and self.name.strip().lower() in USUAL_NAMES

    def __str__(self) -> str:
        shown = repr(self.sample) if self.kind == "text" and self.sample else f"({self.kind})"
        return f"{ascii(self.name) if not self.name.isprintable() else self.name[:60]} {shown}"


Chooser = Callable[[list[Field]], Field | None]


class Layout(NamedTuple):
    text: list[Field]
    tested: dict[str, Field]  # Those of `where` and `group_by`, by the names that they use.

    @property
    def fields(self) -> list[Field]:
        return list({one.keys: one for one in [*self.text, *self.tested.values()]}.values())


def survey(records: Iterable[object], known: Sequence[Field] = ()) -> list[Field]:
    """The fields of records as Python holds them, after any `known` from a schema."""
    fields = {one.keys: one for one in known}

    def visit(value: object, steps: tuple[str | None, ...], keys: Keys) -> None:
        if isinstance(value, dict) and len(steps) < _DEEPEST:
            for name, inner in value.items():
                visit(inner, (*steps, name), (*keys, name))
        elif isinstance(value, list) and len(steps) < _DEEPEST:
            for item in value[:SURVEYED]:
                visit(item, (*steps, None), keys)
        elif not known or keys in fields:
            _note(fields.get(keys) or fields.setdefault(keys, Field(steps)), value, steps)

    for record in records:
        visit(record, (), ())
    return list(fields.values())


def _note(field: Field, value: object, steps: tuple[str | None, ...]) -> None:
    if value is None:
        return
    kind = _KINDS.get(type(value), "other")
    if field.kind == "null" or kind == "text" or (field.kind, kind) == ("integer", "number"):
        field.kind, field.steps = kind, steps
    if isinstance(value, str):
        field.strings += 1
        field.size += len(value)
        field.prose += len(value) if _PROSE.search(value) else 0
        field.sample = field.sample or value[:40]


def is_plain(source: Source, fields: list[Field]) -> bool:
    """Are all the fields here that the corpus needs, so that more records would add nothing?"""
    wanted = _tested_names(source) + source.options.field
    has_text = source.options.field or any(one.is_usual and one.size for one in fields)
    return bool(has_text) and all(_named(fields, name) for name in wanted)


def layout_of(
    source: Source, fields: list[Field], advice: str = "", choose: Chooser | None = None
) -> Layout:
    """Without `field`, `choose` finds the text's column. If none does, `advice` ends the error."""
    source.findings.fields = source.findings.fields or fields
    text = [_required(source, fields, "field", name, advice) for name in source.options.field]
    for one in text:
        if one.kind not in ("text", "bytes", "digits", "null"):
            problem = f"has no text in `{one.name}`, but {one.kind}s"
            raise _question(source, problem, "Set `field`", _could_be_text(fields), advice)
    if not text:
        found = (choose or _only_candidate)(fields)
        text = [found or _ask_for_the_text(source, fields, advice)]
    source.field = tuple(one.name for one in text if one.name)
    tested = {}
    for name in _tested_names(source):
        key = "group_by" if name == source.options.group_by else "where"
        tested[name] = _required(source, fields, key, name, "")
        if tested[name].in_list:
            raise ToksmithError(
                f"{source.part.path}: `{name}` is in a list, and `{key}` needs one value a record."
            )
    return Layout(text, tested)


def _tested_names(source: Source) -> list[str]:
    names = [test.column for tests in source.options.where for test in tests]
    return [*names, source.options.group_by] if source.options.group_by else names


def _named(fields: list[Field], name: str) -> list[Field]:
    """In any letter case, unless one has the very name."""
    exact = [one for one in fields if one.name == name]
    return exact or [one for one in fields if one.name.strip().lower() == name.lower()]


def _required(source: Source, fields: list[Field], key: str, name: str, advice: str) -> Field:
    if len(found := _named(fields, name)) == 1:
        return found[0]
    choices = _could_be_text(fields) if key == "field" else fields
    raise _question(source, f"has no single column `{name}`", f"Set `{key}`", choices, advice)


def _could_be_text(fields: list[Field]) -> list[Field]:
    """The largest first."""
    found = [one for one in fields if one.kind == "text" or one.is_usual]
    return sorted(found, key=lambda one: -one.size) or fields


def _only_candidate(fields: list[Field]) -> Field | None:
    """A usual name wins unless another column has longer prose, or a list has such a name."""
    candidates = [one for one in fields if one.kind == "text" or one.is_usual]
    usual = [one for one in candidates if one.is_usual]
    if len(usual) == 1:
        likely = [
            one
            for one in candidates
            if one.is_usual
            or one.prose * max(usual[0].strings, 1) > usual[0].size * one.strings
            or (one.in_list and one.keys[-1:] in [(name,) for name in USUAL_NAMES[:3]])
        ]
    else:
        likely = usual or candidates
    if len(likely) == 1 and not likely[0].in_list and not _AN_ID.fullmatch(likely[0].name):
        return likely[0]
    return None


def _ask_for_the_text(source: Source, fields: list[Field], advice: str) -> NoReturn:
    ids = [one.name for one in fields if one.name in _TOKEN_IDS and one.kind == "integer"]
    if ids and not any(one.prose for one in fields):
        raise ToksmithError(
            f"{source.part.path} holds token ids in `{ids[0]}`, and no text. "
            "Give the text that they were made from."
        )
    problem = "has no obvious text column"
    raise _question(source, problem, "Set `field`", _could_be_text(fields), advice)


def _question(
    source: Source, problem: str, remedy: str, choices: list[Field], advice: str
) -> ToksmithError:
    listed = ", ".join(map(str, choices[:12])) + (", ..." if choices[12:] else "")
    return ToksmithError(
        f"{source.part.path} {problem}. {remedy} to one of: {listed or 'it has none'}.{advice}"
    )
