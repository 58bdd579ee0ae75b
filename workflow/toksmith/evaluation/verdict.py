"""Which tokenizer to choose, by cost and by predicted quality.

One tokenizer beats another on a figure if their paired interval leaves out a tie. One is chosen
only if no other beats it on either figure. Otherwise the verdict states the trade.
"""

from toksmith.evaluation.measurement import Interval, Standing, Verdict
from toksmith.evaluation.table import Resampled
from toksmith.figures import percent


def verdict(
    sums: Resampled, standings: list[Standing], misses: dict[str, list[str]], sizes: dict[str, int]
) -> Verdict:
    if not standings:
        return Verdict("No text was held out, so nothing was compared.")
    if not sums.unseen_texts:
        return Verdict(
            "Every evaluation text overlaps the training text, so no tokenizer is recommended.",
            ["Set `holdout` above 0, or add text that no dataset has to `evaluation.texts`."],
        )
    lossy = [one.tokenizer for one in standings if one.round_trip < 1]
    barred = [f"Left out for missing `require`: {_listed(list(misses))}."] if misses else []
    if lossy:
        barred.append(f"Left out for not decoding every text exactly: {_listed(lossy)}.")
    names = [one.tokenizer for one in standings if one.tokenizer not in {*lossy, *misses}]
    if len(standings) == 1 and not misses:
        only = standings[0].tokenizer
        return Verdict(f"{only} is the only tokenizer; add another, or a reference, to compare.")
    if not names:
        needs = [*(["decodes exactly"] if lossy else []), *(["passes `require`"] if misses else [])]
        return Verdict(f"No tokenizer {' and '.join(needs)}, so none is recommended.", barred)
    if len(names) == 1:
        return Verdict(f"{names[0]} is the only one that qualifies.", barred, names[0])
    found = _compared(_Pairs(sums), names, sizes)
    return Verdict(found.headline, [*found.details, *barred], found.choice)


class _Pairs:
    def __init__(self, sums: Resampled) -> None:
        self.sums = sums

    def is_cheaper(self, one: str, other: str) -> bool:
        return _is_below_one(self.sums.ratio(one, other, "tokens"))

    def predicts_better(self, one: str, other: str) -> bool:
        """Pairs of tokens predict a model best, but cannot order close leaders by themselves."""
        by_pairs = _is_below_one(self.sums.ratio(one, other, "bits"))
        return by_pairs and not _is_below_one(self.sums.ratio(other, one, "trigram_bits"))

    def in_words(self, one: str, other: str) -> str:
        tokens, bits = (self.sums.ratio(one, other, tally) for tally in ("tokens", "bits"))
        quality = _change(bits, "bits a byte") if bits else "a quality that was not measured"
        assert tokens
        sentence = f"Against {other}, {one} has {_change(tokens, 'tokens')} and {quality}."
        differ = any(
            _is_below_one(self.sums.ratio(*p, "bits")) for p in ((one, other), (other, one))
        )
        if differ and not (self.predicts_better(one, other) or self.predicts_better(other, one)):
            sentence += " The trigram model orders them the other way, so quality counts as tied."
        return sentence


def _compared(pairs: _Pairs, names: list[str], sizes: dict[str, int]) -> Verdict:
    """`names` has the fewest tokens first."""

    def bits(name: str) -> float:
        mean = pairs.sums.mean(name, "bits")
        return float("inf") if mean is None else float(mean[0])

    cheap = [n for n in names if not any(pairs.is_cheaper(other, n) for other in names)]
    good = [n for n in names if not any(pairs.predicts_better(other, n) for other in names)]
    leaders, choice = [name for name in cheap if name in good], None
    if any(bits(name) == float("inf") for name in names):
        one, other = names[:2]
        headline = f"{one} gives the fewest tokens. Quality needs a corpus to be predicted from."
    elif not leaders:
        one, other = cheap[0], min(good, key=bits)
        headline = (
            f"A trade: {one} gives the fewest tokens, and {other} the best predicted quality."
        )
    elif len(leaders) > 1:
        choice, (one, other) = leaders[0], leaders[:2]
        headline = f"{_listed(leaders)} are tied on tokens and on predicted quality."
    else:
        choice = one = leaders[0]
        other = next(name for name in names if name != one)
        on_tokens = "best" if len(cheap) == 1 else "tied for best"
        on_quality = "best" if len(good) == 1 else "tied for best"
        headline = (
            f"Choose {one}: it is {on_tokens} on tokens and {on_quality} on predicted quality."
        )

    details = [pairs.in_words(one, other)]
    if sizes[one] != sizes[other]:
        details.append(
            f"They differ in size: {one} has {sizes[one]:,} tokens and {other} {sizes[other]:,}. "
            "Neither figure counts what a larger embedding costs."
        )
    return Verdict(headline, details, choice)


def _is_below_one(ratio: Interval | None) -> bool:
    """A text of one document has no interval, so the value itself decides."""
    return ratio is not None and (ratio.value if ratio.high is None else ratio.high) < 1


def _change(ratio: Interval, what: str) -> str:
    if ratio.value == 1:
        return f"as many {what}"
    change = f"{_fewer_or_more(ratio.value)} {what}"
    if ratio.low is None or ratio.high is None:
        return f"{change} (one document gives no interval)"
    return f"{change} (95% interval: {_fewer_or_more(ratio.low)} to {_fewer_or_more(ratio.high)})"


def _fewer_or_more(ratio: float) -> str:
    return f"{percent(abs(ratio - 1))} {'fewer' if ratio < 1 else 'more'}"


def _listed(names: list[str]) -> str:
    shown = names if len(names) <= 6 else [*names[:5], f"{len(names) - 5} others"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))
