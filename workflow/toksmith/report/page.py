"""report.html: one file, with its style, its scripts and its data inside.

The data of each tokenizer is packed by itself, and the page unpacks it when it is first shown.
"""

import html
import re
import statistics
from pathlib import Path
from typing import NamedTuple

import msgspec

from toksmith.evaluation.measurement import Row, Showcase, packed
from toksmith.evaluation.metrics import METRICS
from toksmith.report.overview import Overview, averaging, notes
from toksmith.report.sheets import config_text

_SCRIPTS = (
    *("web/basics.js", "web/data.js", "web/state.js", "web/chart.js", "web/cuts.js"),
    *("web/verdict.js", "web/figures.js", "web/trying.js", "web/vocabulary.js", "web/sources.js"),
    "web/start.js",
)
_TYPICAL, _DIFFERING = 3, 2


class _Sample(NamedTuple):
    place: int  # Among the text's excerpts.
    is_typical: bool


def write_page(overview: Overview, showcases: dict[str, Showcase], path: Path) -> None:
    theirs = [showcases[tokenizer.name] for tokenizer in overview.tokenizers]
    samples = [
        _samples([one.ids[n] for one in theirs], texts) if overview.has_excerpts else []
        for n, texts in enumerate(theirs[0].excerpts)
    ]
    blobs = {"data": packed(_data(overview, theirs[0].excerpts, samples))}
    for number, one in enumerate(theirs):
        ids = [
            [rows[s.place] for s in chosen] for rows, chosen in zip(one.ids, samples, strict=True)
        ]
        details = {"samples": ids, "health": overview.tokenizers[number].health}
        blobs |= {f"vocabulary-{number}": one.vocabulary, f"model-{number}": one.model}
        blobs[f"details-{number}"] = packed(details)

    parts = {
        "headline": html.escape(overview.table.verdict.headline),
        "style": _read("web/page.css"),
        "blobs": "\n".join(
            f'<script type="text/plain" id="{name}">{blob}</script>' for name, blob in blobs.items()
        ),
        "library": _read("web/vendor/tokenizers.min.cjs"),
        "script": "\n".join(map(_read, _SCRIPTS)),
    }
    page = re.sub(r"/\*(\w+)\*/", lambda slot: parts[slot[1]], _read("web/page.html"))
    path.write_text(page, encoding="utf-8")


def _read(name: str) -> str:
    return (Path(__file__).parent / name).read_text(encoding="utf-8")


def _data(overview: Overview, excerpts: list[list[str]], samples: list[list[_Sample]]) -> object:
    """What the page needs as it opens."""
    table = overview.table
    return {
        **msgspec.structs.asdict(overview.comparison),
        "tokenizers": [
            msgspec.structs.asdict(one)
            | {"health": one.health.metrics, "scripts": one.health.scripts}
            for one in overview.tokenizers
        ],
        "texts": overview.texts,
        "averaged": table.averaged,
        "trained_texts": [name for name, o in table.overlaps.items() if o.is_trained_on],
        "piece_texts": [name for name, o in table.overlaps.items() if o.has_pieces],
        "has_excerpts": overview.has_excerpts,
        "standings": table.standings,
        "misses": table.misses,
        "verdict": table.verdict,
        "averaging": averaging(overview) if table.standings else "",
        "figures": _by_metric(table.rows),
        "metrics": {name: metric._asdict() for name, metric in METRICS.items()},
        "samples": [
            [{"text": texts[one.place], "typical": one.is_typical} for one in chosen]
            for texts, chosen in zip(excerpts, samples, strict=True)
        ],
        "notes": list(notes(overview)),
        "accounts": overview.accounts,
        "skipped": overview.skipped,
        "config": config_text(overview.config),
    }


def _by_metric(rows: list[Row]) -> dict[str, list[object]]:
    """Rows of (tokenizer, text, value, low, high). Those of a vocabulary are in its `health`."""
    figures: dict[str, list[object]] = {}
    for tokenizer, text, metric, value, *ends in rows:
        if not METRICS[metric].advice:
            figures.setdefault(metric, []).append([tokenizer, text, value, *ends])
    return figures


def _samples(ids: list[list[list[int]]], excerpts: list[str]) -> list[_Sample]:
    """`ids` is by tokenizer and excerpt. Typical ones have about the median bytes a token."""
    counts = [[max(len(rows[place]), 1) for rows in ids] for place in range(len(excerpts))]
    density = [
        len(text.encode()) / sum(theirs) for text, theirs in zip(excerpts, counts, strict=True)
    ]
    median = statistics.median(density)
    typical = sorted(range(len(counts)), key=lambda place: abs(density[place] - median))[:_TYPICAL]
    others = [n for n in range(len(counts)) if n not in typical and min(counts[n]) < max(counts[n])]
    differing = sorted(others, key=lambda n: min(counts[n]) / max(counts[n]))[:_DIFFERING]
    return [_Sample(place, place in typical) for place in (*typical, *differing)]
