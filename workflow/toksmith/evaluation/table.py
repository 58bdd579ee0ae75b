"""The metrics table: values from the sums, and intervals from a seeded bootstrap.

Every tokenizer is resampled with the same draws, so a ratio between two is paired.
"""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np

from toksmith.evaluation.measurement import (
    Comparison,
    Interval,
    Measurement,
    Row,
    Standing,
    TextOverlap,
)
from toksmith.evaluation.metrics import METRICS
from toksmith.kernels.ragged import Array

RESAMPLES = 1000
_RELATIVE = ("tokens", "bits", "trigram_bits")


_Totals = dict[str, dict[str, Array]]  # Text -> tally -> its sum, and then its resampled sums.


class Resampled:
    """The sums of every tokenizer on every text."""

    def __init__(
        self,
        measured: dict[str, Measurement],
        overlaps: dict[str, TextOverlap],
        comparison: Comparison,
    ) -> None:
        """`overlaps` has every text, in the order of the measurements."""
        texts = list(overlaps)
        self.measured, self.texts, self.comparison = measured, texts, comparison
        self.overlaps = overlaps
        self.totals = {name: _totals(one, texts, comparison.seed) for name, one in measured.items()}
        self.unseen_texts = [text for text in texts if not overlaps[text].is_trained_on]
        # With no unseen text, the figures are still shown, but nothing is recommended.
        eligible = self.unseen_texts or texts
        # Parallel text is a small sample of many languages, so it counts only if there is no other.
        self.averaged = [text for text in eligible if text not in comparison.languages] or eligible

    def mean(self, tokenizer: str, tally: str) -> Array | None:
        """The geometric mean over the averaged texts: itself, and then its resamples."""
        sums = [self.totals[tokenizer][text].get(tally) for text in self.averaged]
        logs = [np.log(np.maximum(one, 1e-9)) for one in sums if one is not None]
        return np.exp(np.mean(np.broadcast_arrays(*logs), axis=0)) if logs else None

    def ratio(self, tokenizer: str, other: str, tally: str) -> Interval | None:
        ours, theirs = self.mean(tokenizer, tally), self.mean(other, tally)
        return None if ours is None or theirs is None else interval(ours / theirs)


def metric_rows(sums: Resampled, above_bound: dict[str, float]) -> list[Row]:
    comparison, rows = sums.comparison, []
    for name, result in sums.measured.items():
        totals, bounded = sums.totals[name], {"above_bound": above_bound.get(name)}
        for text, found in zip(sums.texts, result.texts, strict=True):
            draws = dict(_resampled(totals, sums.totals[comparison.baseline], text, comparison))
            figures = {**found.figures, **result.health.metrics, **bounded}
            figures["train_overlap"] = sums.overlaps[text].by_tokenizer.get(name)
            for metric in METRICS:
                if metric in draws:
                    rows.append(Row(name, text, metric, *interval(draws[metric])))
                elif (figure := figures.get(metric)) is not None:
                    rows.append(Row(name, text, metric, float(figure)))
        if comparison.languages:
            counts = np.stack([totals[language]["tokens"] for language in comparison.languages])
            rows.append(Row(name, "parallel", "gini", *interval(gini(counts))))
    return rows


def standings(sums: Resampled, rows: list[Row]) -> list[Standing]:
    def standing(name: str) -> Standing:
        def quotient(above: str, below: str) -> float | None:
            ours, theirs = sums.mean(name, above), sums.mean(name, below)
            return None if ours is None or theirs is None else float(ours[0] / theirs[0])

        def values(metric: str) -> list[float]:
            return [row.value for row in rows if row.tokenizer == name and row.metric == metric]

        relative = partial(sums.ratio, name, sums.comparison.baseline)
        density, tokens = quotient("bytes", "tokens"), relative("tokens")
        assert density is not None and tokens
        return Standing(
            name,
            density,
            tokens,
            quotient("bits", "bytes"),
            relative("bits"),
            quotient("trigram_bits", "bytes"),
            relative("trigram_bits"),
            round_trip=min(values("round_trip")),
            unknown_rate=max(values("unknown_rate"), default=0),
        )

    found = map(standing, sums.measured if sums.texts else ())
    return sorted(found, key=lambda one: one.relative_tokens.value)


def gini(counts: Array) -> Array:
    """Over the first axis."""
    weights = 2 * np.arange(1, len(counts) + 1) - len(counts) - 1
    return np.asarray(weights @ np.sort(counts, axis=0) / (len(counts) * counts.sum(axis=0)))


def interval(draws: Array) -> Interval:
    """The value itself comes first, and then its resamples, if there are any."""
    resamples = np.sort(draws[1:][np.isfinite(draws[1:])])
    if not len(resamples):
        return Interval(float(draws[0]))
    tail = len(resamples) // 40
    return Interval(float(draws[0]), float(resamples[tail]), float(resamples[-1 - tail]))


def _resampled(
    totals: _Totals, baseline: _Totals, text: str, comparison: Comparison
) -> Iterator[tuple[str, Array]]:
    sums = totals[text]
    paired = [tally for tally in _RELATIVE if tally in sums and tally in baseline[text]]
    ratios = {f"relative_{tally}": (sums[tally], baseline[text][tally]) for tally in paired}
    for name, metric in METRICS.items():
        if metric.ratio and all(part in sums for part in metric.ratio):
            ratios[name] = sums[metric.ratio[0]], sums[metric.ratio[1]]
    if comparison.reference and text in comparison.languages:
        ratios["parity"] = sums["tokens"], totals[comparison.reference]["tokens"]
    yield "tokens", sums["tokens"]
    for name, (above, below) in ratios.items():
        if below[0]:
            yield name, above / np.where(below > 0, below, np.nan)


def _totals(result: Measurement, texts: list[str], seed: int) -> _Totals:
    totals = {}
    for text, found in zip(texts, result.texts, strict=True):
        columns = np.array(list(found.sums.values()))
        totals[text] = dict(zip(found.sums, columns @ _draws(columns.shape[1], seed), strict=True))
    return totals


@cache
def _draws(groups: int, seed: int) -> Array:
    """How often each group is taken: once in the first column, and then at random."""
    resamples = RESAMPLES if groups > 1 else 0
    taken = np.random.default_rng([seed, groups]).multinomial(
        groups, [1 / groups] * groups, resamples
    )
    return np.vstack([np.ones(groups), taken]).T
