"""Check `evaluation.require` against the metrics."""

import math
from collections.abc import Iterator

import msgspec

from toksmith.evaluation.measurement import Row


class Gate(msgspec.Struct, frozen=True):
    """An entry of `evaluation.require`, with its tokenizers spelt out."""

    metric: str
    min: float | None
    max: float | None
    relative: bool
    tokenizers: list[str]
    texts: list[str]


def misses(gate: Gate, rows: list[Row], baseline: str, tokenizer: str) -> Iterator[str]:
    """A gate that applies to no figure is a miss too."""
    if tokenizer not in gate.tokenizers:
        return
    values = {(row.tokenizer, row.text): row.value for row in rows if row.metric == gate.metric}
    measured = [text for name, text in values if name == tokenizer]
    for text in gate.texts or measured or ["any text"]:
        value = values.get((tokenizer, text))
        divisor = values.get((baseline, text)) if gate.relative else 1
        if value is None or divisor is None:
            yield f"{gate.metric} of {tokenizer} was not measured on {text}"
            continue
        value = value / divisor if divisor else math.inf if value else 1
        figure = f"{gate.metric} of {tokenizer} on {text} is {_shown(value, gate)}"
        if gate.relative:
            figure += f" times {baseline}'s"
        if gate.min is not None and value < gate.min:
            yield f"{figure}, below the min of {gate.min:.15g}"
        if gate.max is not None and value > gate.max:
            yield f"{figure}, above the max of {gate.max:.15g}"


def _shown(value: float, gate: Gate) -> str:
    """With enough digits that it does not read as the bound which it misses."""
    short = f"{value:.6g}"
    return f"{value:.15g}" if float(short) in (gate.min, gate.max) or value >= 1e6 else short
