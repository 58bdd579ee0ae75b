"""Where text is, and how it is mixed."""

import codecs
import re
from datetime import date
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, field_validator, model_validator

from toksmith.config_fields import (
    Amount,
    AnyCase,
    Count,
    OneOrMore,
    PathText,
    Section,
    Size,
    Text,
    key,
    parse_size,
)
from toksmith.corpus.parts import Condition, FileChoice, ReaderOptions, Scalar
from toksmith.corpus.readers import FORMATS
from toksmith.corpus.sampling.mix import MixSettings
from toksmith.errors import require

MOST_REPEATS = 100
OPERATORS = ("==", "=", "!=", "<", "<=", ">", ">=", "in", "not in")
Test = tuple[str, str, Scalar | list[Scalar]]


class Corpus(Section):
    """A body of text. A path alone stands for `{path: ...}`."""

    path: OneOrMore[PathText] = key(
        ...,
        "A folder, file or glob, or a list of them; also `s3://` and `gs://` addresses.",
        min_length=1,
    )
    format: AnyCase[str] | None = key(
        None,
        f"One of {', '.join(f'`{name}`' for name in FORMATS)}, or `list` for a file of paths. "
        "By default it follows from each file's extension.",
    )
    split: OneOrMore[Text] = key(
        [], "Of a folder that has splits: `train` by default, others by name, or `all`."
    )
    subset: OneOrMore[Text] = key(
        [], "Of a Hub download: the card's default config, others by name, or `all`."
    )
    field: Text | Annotated[list[Text], Field(min_length=1)] | None = key(
        None,
        "The text column: dotted if nested, also through lists, or its position from 1 with "
        "`header: false`. With a list of them, a record's strings are joined by a blank line.",
    )
    where: list[list[Test]] = key(
        [],
        "Keep only the records that pass all these tests: `[[score, '>=', 2], [lang, in, [en]]]`. "
        "A list of such lists keeps those that pass any one.",
    )
    group_by: Text | None = key(None, "Make a corpus of each value of this column, named by it.")
    separator: Text | None = key(None, "For text files: what stands between two documents.")
    encoding: str = key("utf-8", "Any encoding that Python knows.")
    delimiter: Annotated[str, Field(pattern=r"^[\t -~]$")] | None = key(
        None, "For CSV and TSV. By default, the one of `,` `;` tab and bar that the header uses."
    )
    quoting: bool | None = key(
        None,
        "For CSV and TSV: `false` if quotes are ordinary characters. By default they enclose "
        "fields, and a file that reads well both ways is an error.",
    )
    header: bool = key(True, "For CSV and TSV: `false` if the first row is data.")
    include: OneOrMore[PathText] = key([], "Globs; if given, only files that match one are read.")
    exclude: OneOrMore[PathText] = key([], "Globs of files and folders to leave out.")
    limit: Count | None = key(None, "For `format: list`: read only this many of the paths.")
    each: bool = key(False, "Make a corpus of each file and sub-folder, named by its stem.")
    on_error: AnyCase[Literal["stop", "skip"]] = key(
        "stop", "`skip` leaves out bad records and counts them."
    )

    @model_validator(mode="before")
    @classmethod
    def _path_alone(cls, value: object) -> object:
        return {"path": value} if isinstance(value, str | list) else value

    @field_validator("format")
    @classmethod
    def _known_format(cls, name: str | None) -> str | None:
        if name not in (None, "list", *FORMATS):
            raise ValueError(f"no format is named {name}; use one of {', '.join(FORMATS)}, list")
        return name

    @field_validator("where", mode="before")
    @classmethod
    def _lists_of_tests(cls, where: object) -> list[list[Test]]:
        """One test, or one list of them, may stand alone."""
        if not where:
            return []
        if _is_test(where):
            where = [where]
        if isinstance(where, list) and all(map(_is_test, where)):
            where = [where]
        if not isinstance(where, list) or not all(tests and type(tests) is list for tests in where):
            raise ValueError("write it like [[score, '>=', 2], [language, in, [en, de]]]")
        return [[_checked(test) for test in tests] for tests in where]

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "".encode(name)
        except LookupError:
            raise ValueError(f"no encoding is named {name}; try cp1252 or utf-16") from None
        return codecs.lookup(name).name.removesuffix("-sig")

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        require(
            not self.limit or self.format == "list",
            "`limit` counts the paths of `format: list`; use a dataset's `budget`",
        )
        require(not (self.each and self.group_by), "give `each` or `group_by`, not both")
        return self

    @property
    def file_choice(self) -> FileChoice:
        given = "text" if self.format == "list" else self.format
        return FileChoice(given, self.include, self.exclude, self.split, self.subset)

    @property
    def reader_options(self) -> ReaderOptions:
        return ReaderOptions(
            [self.field] if isinstance(self.field, str) else self.field or [],
            self.encoding,
            self.delimiter,
            self.quoting,
            self.header,
            self.separator,
            [[Condition(*test) for test in tests] for tests in self.where],
            self.group_by,
            self.on_error,
        )


def _is_test(value: object) -> bool:
    return isinstance(value, list | tuple) and bool(value) and isinstance(value[0], str | int)


def _checked(test: object) -> Test:
    if not isinstance(test, list | tuple) or len(test) != 3:
        raise ValueError(f"{test} is not [column, operator, value], as in [score, '>=', 2]")
    column, operator, value = str(test[0]), str(test[1]).strip().lower(), test[2]
    require(operator in OPERATORS, f"use one of {', '.join(OPERATORS)}, in quotes, not {test[1]}")
    takes_many = operator.endswith("in")
    require(
        takes_many == isinstance(value, list | tuple) and value != [],
        f"`{operator}` needs {'a list of values' if takes_many else 'one value'}, not {value}",
    )
    values = [
        v.isoformat() if isinstance(v, date) else v for v in (value if takes_many else [value])
    ]
    kinds = {float if type(one) is int else type(one) for one in values}
    require(
        len(kinds) == 1 and kinds <= {bool, float, str},
        f"{value} must be all text or all numbers. YAML reads no, on and null as no text; "
        "put them in quotes",
    )
    require(all(abs(one) < 2**63 for one in values if type(one) is int), f"{value} is too large")
    return column, operator, values if takes_many else values[0]


class Dataset(Section):
    """A mix of corpora: by `proportions`, by `budget`, or else every corpus whole."""

    proportions: dict[Text, Annotated[Amount, Field(le=MOST_REPEATS)]] | None = key(
        None, "Corpus -> the share of it to take. Above 1, documents repeat."
    )
    budget: Count | str | None = key(None, "How much text in all: `2GB`, or `500M chars`.")
    weights: dict[Text, Amount] | None = key(None, "Corpus -> its part of the budget.")
    temperature: Annotated[Amount, Field(gt=0)] | None = key(
        None,
        "Share the budget by size to the power 1/temperature: among all corpora, or with `weights` "
        "among those of an `each` or `group_by` entry. The default, 1, follows size.",
    )
    max_repeats: Annotated[Amount, Field(ge=1, le=MOST_REPEATS)] = key(
        1, "How many times over a corpus may be used to fill its part of the budget."
    )
    deduplicate: bool = key(False, "Keep one copy of identical documents, across corpora.")
    min_bytes: Size | None = key(None, "Leave out shorter documents.")
    max_bytes: Size | None = key(None, "Leave out longer documents.")
    truncate_bytes: Size | None = key(None, "Take at most this much of each document.")

    @field_validator("budget", mode="before")
    @classmethod
    def _readable_budget(cls, budget: object) -> object:
        if isinstance(budget, float) and budget >= 1000:  # As in 2.0e+9.
            budget = int(budget)
        if budget is not None:
            parse_budget(budget)
        return budget

    @model_validator(mode="after")
    def _one_way_to_mix(self) -> Self:
        if self.proportions is not None and self.budget:
            raise ValueError("give `proportions` or `budget`, not both")
        if not self.budget and (self.weights or self.temperature or self.max_repeats > 1):
            raise ValueError(
                "`weights`, `temperature` and `max_repeats` need a `budget`, such as 2GB"
            )
        if any(s is not None and not any(s.values()) for s in (self.proportions, self.weights)):
            raise ValueError("it takes nothing; give some corpus a share above 0")
        if self.min_bytes and self.max_bytes and self.min_bytes > self.max_bytes:
            raise ValueError("`min_bytes` is above `max_bytes`; swap them")
        return self

    @property
    def mix_settings(self) -> MixSettings:
        budget = parse_budget(self.budget) if self.budget else None
        return MixSettings(
            proportions=self.proportions or {},
            weights=self.weights or {},
            budget=budget.amount if budget else None,
            unit=budget.unit if budget else "bytes",
            **self.model_dump(mode="json", exclude={"proportions", "weights", "budget"}),
        )


class Budget(NamedTuple):
    amount: int
    unit: Literal["bytes", "characters"]


def parse_budget(budget: object) -> Budget:
    """`500M chars` gives Budget(500000000, "characters")."""
    amount, counts_characters = re.subn(r"(?i)\s*char(?:acter)?s?$", "", str(budget))
    try:
        return Budget(parse_size(amount), "characters" if counts_characters else "bytes")
    except ValueError:
        raise ValueError(f"cannot read {budget!r}; write it like 2GB or 500M chars") from None
