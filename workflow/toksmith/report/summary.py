"""What the terminal shows at the end of a run."""

from collections.abc import Iterator
from pathlib import Path

from tabulate import tabulate

from toksmith.corpus.contents import Description
from toksmith.evaluation.measurement import Interval
from toksmith.figures import percent
from toksmith.report.corpora import corpus_lines, shown
from toksmith.report.overview import Overview, averaging, notes
from toksmith.tokenizer.stored import StoredTokenizer

_MOST_NOTES = 10


def summary(overview: Overview, corpora: list[Description], results: Path) -> str:
    said = [f"Note: {shown(note)}" for note in notes(overview)]
    if len(said) > _MOST_NOTES:
        said[_MOST_NOTES:] = ["More notes are in the report."]
    verdict = overview.table.verdict
    places = [f"Metrics:    {results / 'metrics.csv'}", f"Report:     {results / 'report.html'}"]
    if any(tokenizer.family for tokenizer in overview.tokenizers):
        places.insert(0, f"Tokenizers: {results / 'tokenizers'}")
    lines = [*corpus_lines(corpora), "", *_table(overview), "", verdict.headline, *verdict.details]
    return "\n".join([*lines, *said, "", *places])


def preview(
    wanted: list[str] | int, excerpts: list[list[str]], tokenizers: dict[str, StoredTokenizer]
) -> Iterator[str]:
    """The `preview` key. `wanted` is the strings, or how many lines of each held-out text."""
    from toksmith.tokenizer.display import labels

    if isinstance(wanted, int):
        count, wanted = wanted, []
        for theirs in excerpts:
            wanted += [line for line in "\n".join(theirs).splitlines() if line.strip()][:count]
    for name, stored in tokenizers.items():
        tokenizer = stored.load()
        for text in wanted:
            ids = tokenizer.encode(text)
            yield f"{name}: {text!r}"
            yield f"  tokens   {'|'.join(labels(tokenizer, ids))}"
            yield f"  ids      {ids}"
            yield f"  decoded  {tokenizer.decode(ids)!r}"
    yield ""


def _table(overview: Overview) -> list[str]:
    baseline, standings = overview.comparison.baseline, overview.table.standings
    rows = [[one.name, one.model, f"{one.vocab_size:,}"] for one in overview.tokenizers]
    for row, one in zip(rows, standings, strict=False):
        row += [f"{one.bytes_per_token:.3f}", _change(one.relative_tokens)]
        row += [
            f"{one.bits_per_byte:.3f}" if one.bits_per_byte else "-",
            _change(one.relative_bits),
        ]
        row.append(percent(one.round_trip))
    header = [
        "tokenizer",
        "model",
        "size",
        "bytes/token",
        "tokens",
        "bits/byte",
        "bits",
        "round trip",
    ]
    align = ["left", "left", *["right"] * (len(rows[0]) - 2)]
    table = tabulate(rows, header[: len(rows[0])], disable_numparse=True, colalign=align)
    if not standings:
        return [table]
    return [table, f"Tokens and bits are against {baseline}. {averaging(overview)}"]


def _change(ratio: Interval | None) -> str:
    return percent(ratio.value - 1, signed=True) if ratio else "-"
