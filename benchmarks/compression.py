"""How few tokens each method gives, on text like its training text and on other text."""

from itertools import islice
from typing import NamedTuple

from harness import Bench, Table, seconds, verdict
from peers import documents

METHODS = {
    "`bpe`": {},
    "`unigram`": {"model": "unigram"},
    "`optimal`": {"model": "optimal"},
    "`superbpe`": {"model": "superbpe"},
    "`optimal` with `superword`": {"model": "optimal", "superword": {}},
}
CHANGES = ["Tokens, held out", "Tokens, other text", "Bits, held out", "Bits, other text"]


class Result(NamedTuple):
    figures: list[float]  # In the order of `CHANGES`.
    seconds: float
    peak_mb: float

    def against(self, other: "Result") -> list[str]:
        pairs = zip(self.figures, other.figures, strict=True)
        return [f"{ours / theirs - 1:+.1%}" for ours, theirs in pairs]


def methods(bench: Bench) -> list[Table]:
    rows, targets = (
        [["Corpus", "Model", *CHANGES, "Cold run", "Peak"]],
        [["Check", "Measured", "Target"]],
    )
    for corpus, beyond_superbpe, beyond_bpe in (("code", 0.06, 0.25), ("prose", 0.05, 0.15)):
        found = {name: _run(bench, corpus, keys) for name, keys in METHODS.items()}
        early = _run(
            bench, corpus, {"model": "superbpe", "superword": {"transition": 0.5}}, cold=False
        )
        bpe, _, optimal, superbpe, spanning = found.values()
        for name, one in found.items():
            changes = [""] * len(CHANGES) if one is bpe else one.against(bpe)
            rows.append([corpus, name, *changes, seconds(one.seconds), f"{one.peak_mb:,.0f} MB"])
        change = spanning.figures[0] / early.figures[0] - 1
        held = verdict(f"-{beyond_superbpe:.0%}", change < -beyond_superbpe)
        targets.append([f"Against `transition: 0.5`, {corpus}: tokens", f"{change:+.2%}", held])
        for what, ours, theirs, gain in (
            ("`superbpe` against `bpe`", superbpe, bpe, beyond_bpe),
            ("`optimal` against `bpe`", optimal, bpe, 0),
            ("`optimal` with `superword` against `superbpe`", spanning, superbpe, beyond_superbpe),
        ):
            change, times = ours.figures[0] / theirs.figures[0] - 1, ours.seconds / theirs.seconds
            targets.append(
                [
                    f"{what}, {corpus}: tokens",
                    f"{change:+.2%}",
                    verdict(f"-{gain:.0%}", change < -gain),
                ]
            )
            if ours is not superbpe:
                targets.append(
                    [f"{what}, {corpus}: time", f"{times:.1f}x", verdict("at most 5x", times <= 5)]
                )
    return [rows, targets]


def transition(bench: Bench) -> list[Table]:
    rows = [["Corpus", "`transition`", *CHANGES]]
    for corpus in ("code", "prose", "multilingual"):
        bpe = _run(bench, corpus, {})
        for share in (0.5, 0.8, 0.9):
            keys = {"model": "superbpe", "superword": {"transition": share}}
            rows.append([corpus, str(share), *_run(bench, corpus, keys, cold=False).against(bpe)])
    return [rows]


def bound(bench: Bench) -> list[Table]:
    rows = [["Corpus", "`bpe` above the bound", "`optimal` above the bound", "Target"]]
    times = [["Corpus", "Time for the bound", "Peak", "Target"]]
    for corpus in ("code", "prose"):
        keys = {"model": ["bpe", "optimal"], "max_token_length": 128}
        config = bench.config(corpus, **keys) | {"evaluation": {"bound": True}}
        bench.run(config)
        bpe, optimal = (bench.metric(f"t-{model}", "above_bound") for model in keys["model"])
        rows.append([corpus, f"{bpe:.2%}", f"{optimal:.2%}", verdict("0.25%", optimal <= 0.0025)])
        cost = bench.jobs("bound")
        held = verdict("two minutes", cost.seconds <= 120)
        times.append([corpus, seconds(cost.seconds), f"{cost.peak_mb:,.0f} MB", held])
    return [rows, times]


def narrow(bench: Bench) -> list[Table]:
    rows = [["Corpus", "Model", "Cap", "Narrow tokens", "Held-out tokens", "Counting", "Target"]]
    for corpus in ("code", "other"):
        first = None
        for model, cap in (("bpe", None), ("bpe", 32), ("optimal", 32)):
            bench.run(bench.config(corpus, model=model, max_count_per_document=cap))
            found, tokens = bench.metric("t", "narrow_tokens"), bench.metric("t", "tokens")
            counting = bench.jobs("count").seconds
            plain, plain_tokens, plain_counting = first = first or (found, tokens, counting)
            held = verdict("1.3x the counting", counting <= 1.3 * plain_counting) if cap else ""
            if model == "optimal":
                held = verdict(
                    "a quarter, and no more tokens", 4 * found <= plain and tokens <= plain_tokens
                )
            figures = [f"{found:,.0f}", f"{tokens / plain_tokens - 1:+.2%}", seconds(counting)]
            rows.append([corpus, f"`{model}`", str(cap or "none"), *figures, held])
    return [rows]


def _run(bench: Bench, corpus: str, keys: dict, cold: bool = True) -> Result:
    texts = {"texts": {"elsewhere": _other_text(bench, corpus)}}
    elapsed = bench.run(bench.config(corpus, **keys) | {"evaluation": texts}, cold=cold)
    pairs = ((m, text) for m in ("tokens", "bits_per_byte") for text in ("main", "elsewhere"))
    return Result([bench.metric("t", *pair) for pair in pairs], elapsed, bench.jobs().peak_mb)


def _other_text(bench: Bench, corpus: str) -> dict:
    """GCC's sources for Linux's, and FLORES for manuals: in English, or in all their languages."""
    if corpus == "code":
        if not (sample := bench.scratch / "gcc.bin").exists():
            sample.write_text("\0".join(islice(documents(bench.corpora / "other"), 0, None, 100)))
        return {"path": str(sample)}
    left_out = ["arb_*"] if corpus == "multilingual" else ["[!e]*", "ell_*"]
    return {"path": str(bench.corpora / "flores/devtest"), "format": "lines", "exclude": left_out}
