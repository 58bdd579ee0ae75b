"""The tables and the config that are saved with the results."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

import yaml
from msgspec.structs import astuple

from toksmith.corpus.contents import Description
from toksmith.corpus.parts import Skipped
from toksmith.evaluation.measurement import Row, Showcase
from toksmith.report.accounts import Account
from toksmith.report.overview import Overview


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """An apostrophe goes before text that a spreadsheet would take for a formula."""

    def cell(value: object) -> object:
        risky = isinstance(value, str) and value.lstrip(" ").startswith(tuple("=+-@\t\r"))
        return f"'{value}" if risky else value

    with open(path, "w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *(map(cell, row) for row in rows)])


def write_metrics(rows: Sequence[Row], folder: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet

    kinds = dict.fromkeys(("tokenizer", "text", "metric"), pa.string())
    kinds |= dict.fromkeys(("value", "low", "high"), pa.float64())
    columns = [pa.array([row[n] for row in rows], kind) for n, kind in enumerate(kinds.values())]
    pyarrow.parquet.write_table(pa.table(columns, list(kinds)), folder / "metrics.parquet")
    write_csv(folder / "metrics.csv", list(kinds), rows)


def write_accounts(corpora: Sequence[Description], overview: Overview, folder: Path) -> None:
    skipped = [row for corpus in corpora for row in corpus.skipped]
    header = ("corpus", "entry", "format", "field", "documents", "bytes", "left_out", "start")
    rows = (_corpus_row(corpus, has_excerpt=overview.has_excerpts) for corpus in corpora)
    write_csv(folder / "corpora.csv", header, rows)
    write_csv(folder / "accounts.csv", Account.__struct_fields__, map(astuple, overview.accounts))
    write_csv(folder / "skipped.csv", Skipped.__struct_fields__, map(astuple, skipped))


def _corpus_row(one: Description, *, has_excerpt: bool) -> Iterable[object]:
    formats = ", ".join(sorted({way.format for way in one.read_as}))
    fields = ", ".join(dict.fromkeys(name for way in one.read_as for name in way.field))
    found, left_out = one.contents, sum(row.bytes for row in one.skipped)
    return (
        one.corpus,
        one.entry,
        formats,
        fields,
        found.documents,
        found.bytes,
        left_out,
        found.start if has_excerpt else "",
    )


def write_summary(overview: Overview, path: Path) -> None:
    """What the terminal's table and the page's verdict show."""
    relative = ("relative_tokens", "relative_bits", "relative_trigram_bits")
    header = [
        "tokenizer",
        "vocab_size",
        "bytes_per_token",
        "bits_per_byte",
        "trigram_bits_per_byte",
    ]
    header += [name + end for name in relative for end in ("", "_low", "_high")]
    header += ["worst_round_trip", "worst_unknown_rate", "meets_require", "chosen"]
    table, rows = overview.table, []
    for tokenizer, one in zip(overview.tokenizers, table.standings, strict=False):
        intervals = (one.relative_tokens, one.relative_bits, one.relative_trigram_bits)
        rows.append(
            [
                *(one.tokenizer, tokenizer.vocab_size, one.bytes_per_token),
                *(one.bits_per_byte, one.trigram_bits_per_byte),
                *(value for interval in intervals for value in interval or [None] * 3),
                *(one.round_trip, one.unknown_rate, one.tokenizer not in table.misses),
                one.tokenizer == table.verdict.choice,
            ]
        )
    write_csv(path, header, rows)


def write_vocabularies(overview: Overview, showcases: dict[str, Showcase], folder: Path) -> None:
    weak, scripts = [], []
    for tokenizer in overview.tokenizers:
        health, labels = tokenizer.health, showcases[tokenizer.name].labels
        scripts += [(tokenizer.name, *pair) for pair in health.scripts.items()]
        is_known = "narrow_tokens" in health.faults
        for fault, ids in health.listed.items():
            for number in ids:
                spread = health.narrow.get(number, ("5 or more" if is_known else "", ""))
                weak.append((tokenizer.name, fault, number, labels[number], *spread))
    header = ("tokenizer", "fault", "id", "token", "documents", "example")
    write_csv(folder / "weak_tokens.csv", header, weak)
    write_csv(folder / "scripts.csv", ("tokenizer", "script", "tokens"), scripts)


def config_text(config: dict[str, object]) -> str:
    return yaml.safe_dump(config, sort_keys=False)
