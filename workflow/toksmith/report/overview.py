"""All that the page and the terminal say, and the notes that both give."""

from collections.abc import Iterator

import msgspec

from toksmith.corpus.parts import (
    EXCLUDED,
    FAILS_WHERE,
    LEFTOVER,
    METADATA,
    OTHER_SPLIT,
    OTHER_SUBSET,
)
from toksmith.evaluation.measurement import (
    Comparison,
    Health,
    Measurement,
    SplitLimit,
    Table,
    TextOverlap,
)
from toksmith.figures import percent
from toksmith.report.accounts import Account, Reason
from toksmith.tokenizer.stored import TokenizerFacts, TokenizerOutput

_HARMLESS = {"empty", "header or comment", "version control", "Toksmith's own"}
_HARMLESS |= {EXCLUDED, FAILS_WHERE, LEFTOVER, METADATA, OTHER_SPLIT, OTHER_SUBSET}
_MAX_LISTED_TEXTS = 10


class Contender(TokenizerFacts, frozen=True, kw_only=True):
    """A tokenizer in the comparison."""

    name: str
    family: str | None  # Its entry under `tokenizers`. A reference has none.
    key: str
    libraries: dict[str, str]
    health: Health
    sampled: list[str]
    split_limits: list[SplitLimit | None]  # For each text.


class Overview(msgspec.Struct, frozen=True):
    comparison: Comparison
    tokenizers: list[Contender]  # In the order of the table's standings.
    texts: list[str]
    table: Table
    accounts: list[Account]
    skipped: list[Reason]
    other_notes: list[str]
    config: dict[str, object]
    has_excerpts: bool  # `evaluation.excerpts`


def contender(
    name: str,
    family: str | None,
    source: TokenizerOutput,
    measured: Measurement,
    *,
    has_excerpts: bool,
) -> Contender:
    health = measured.health
    if not has_excerpts:
        narrow = {token_id: token._replace(example="") for token_id, token in health.narrow.items()}
        health = msgspec.structs.replace(health, narrow=narrow)
    return Contender(
        **msgspec.structs.asdict(source.facts),
        name=name,
        family=family,
        key=source.key,
        libraries=source.libraries,
        health=health,
        sampled=measured.sampled,
        split_limits=[text.split_limit for text in measured.texts],
    )


def averaging(overview: Overview) -> str:
    """How the figures of the summary come from those of the texts."""
    averaged = overview.table.averaged
    basis = f"Figures are for the text {averaged[0]}."
    if len(averaged) > 1:
        basis = f"Figures are geometric means over {len(averaged):,} texts, each counting alike."
    if len(overview.texts) == 1:
        return basis
    others = ", of all texts" if len(overview.texts) > len(averaged) else ""
    return f"{basis} The round trip is the worst text's{others}."


def notes(overview: Overview) -> Iterator[str]:
    """Those about the data come first, since the terminal shows only a few."""
    yield from _describe_overlaps(overview.table.overlaps)
    for left in overview.skipped:
        if left.reason not in _HARMLESS:
            yield (
                f"{left.corpus}: skipped {left.records:,} ({left.bytes:,} bytes) as "
                f"{left.reason}, such as {left.examples[0]}."
            )
    starved = {one.corpus for one in overview.accounts if one.asked and not one.achieved}
    if starved:
        names = ", ".join(sorted(starved)[:10])
        yield f"No document fits the share of {len(starved)} of the corpora, such as {names}."
    yield from overview.other_notes

    shared: dict[tuple[int, str], list[str]] = {}
    for tokenizer in overview.tokenizers:
        for placed in _notes_of(tokenizer, overview.texts):
            shared.setdefault(placed, []).append(tokenizer.name)
    for (_, note), theirs in sorted(shared.items(), key=lambda item: item[0][0]):
        yield f"{', '.join(theirs)}: {note}."


def _describe_overlaps(overlaps: dict[str, TextOverlap]) -> Iterator[str]:
    trained = {name: o.max_fraction for name, o in overlaps.items() if o.is_trained_on}
    if trained:
        yield (
            "Not counted in the verdict, since the training text has this much of it: "
            f"{_list_fractions(trained)}."
        )
    if pieces := {name: o.piece_fraction for name, o in overlaps.items() if o.has_pieces}:
        yield (
            "This much of the hold-out is pieces of documents that were trained on, so its figures "
            f"are optimistic: {_list_fractions(pieces)}."
        )


def _list_fractions(fractions: dict[str, float]) -> str:
    items = [f"{name} ({percent(fraction)})" for name, fraction in fractions.items()]
    if len(items) > _MAX_LISTED_TEXTS:
        items[_MAX_LISTED_TEXTS:] = [f"and {len(items) - _MAX_LISTED_TEXTS:,} more texts"]
    return ", ".join(items)


def _notes_of(tokenizer: Contender, texts: list[str]) -> Iterator[tuple[int, str]]:
    """Each with its place among the kinds of note."""
    for text, limit in zip(texts, tokenizer.split_limits, strict=True):
        if limit:
            note = (
                f"the base's split cuts {text} into {limit.times_as_many:.1f} times as many words "
                "as `pattern: o200k` does. No token spans words, so no `vocab_size` gives more "
                f"than {limit.bytes_per_word:.2f} bytes a token there"
            )
            yield 0, note
    yield from ((1, note) for note in tokenizer.notes)
    if tokenizer.lossy:
        yield 2, f"lossy by design ({', '.join(tokenizer.lossy)})"
    yield from ((3, f"no {file}, since {reason}") for file, reason in tokenizer.absent.items())
