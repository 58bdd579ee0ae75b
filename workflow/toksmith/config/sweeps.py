"""An entry of `tokenizers` that lists several values stands for one entry for each combination.

t: {model: [bpe, optimal], digits: [1, 3]}   ->   t-bpe-digits1, t-bpe-digits3 and two more
"""

import math
from itertools import product

from toksmith.errors import require
from toksmith.training.models import MODELS

SWEPT = ("dataset", "model", "pattern", "digits")  # In the order in which a name has them.
_MOST_ENTRIES = 1000
Settings = dict[str, object]


def with_sweeps_spelt_out(config: Settings) -> Settings:
    """A gate that names a sweep comes to name its entries. Mistakes are left for validation."""
    written = config.get("tokenizers")
    if not isinstance(written, dict):
        return config
    sweeps = {name: _entries(name, entry) for name, entry in written.items()}
    tokenizers: dict[str, object] = {}
    for name, entry in (pair for entries in sweeps.values() for pair in entries.items()):
        require(name not in tokenizers, f"tokenizers: two are named {name}; rename one")
        tokenizers[name] = entry

    def spelt_out(gate: object) -> object:
        if not isinstance(gate, dict) or "tokenizers" not in gate:
            return gate
        names = [
            one for name in _as_list(gate["tokenizers"]) for one in sweeps.get(str(name), [name])
        ]
        return gate | {"tokenizers": names}

    config, evaluation = config | {"tokenizers": tokenizers}, config.get("evaluation")
    if isinstance(evaluation, dict) and evaluation.get("require"):
        gates = list(map(spelt_out, _as_list(evaluation["require"])))
        config["evaluation"] = evaluation | {"require": gates}
    return config


def _entries(name: str, entry: object) -> dict[str, object]:
    if not isinstance(entry, dict):
        return {name: entry}
    lists = {key: entry[key] for key in SWEPT if isinstance(entry.get(key), list | tuple)}
    count = math.prod(map(len, lists.values()))
    require(count, f"tokenizers.{name}: a list is empty; give it a value, or remove its key")
    require(
        count <= _MOST_ENTRIES, f"tokenizers.{name}: over {_MOST_ENTRIES} combinations; list fewer"
    )
    own_keys = {_own_key(model) for model in lists.get("model", ())}

    entries: dict[str, object] = {}
    for choices in product(*map(enumerate, lists.values())):
        chosen, parts = dict(entry), [name]
        for key, (place, value) in zip(lists, choices, strict=True):
            chosen[key] = value
            if len(lists[key]) > 1:
                parts.append(_label(key, place, value))
        for others in filter(None, own_keys - {_own_key(chosen.get("model"))}):
            chosen.pop(others, None)  # It is for another model of the list.
        require(
            "-".join(parts) not in entries,
            f"tokenizers.{name}: a list has a value twice; remove one",
        )
        entries["-".join(parts)] = chosen
    return entries


def _label(key: str, place: int, value: object) -> str:
    if isinstance(value, dict):
        return f"regex{place + 1}"
    text = str(value) if key == "dataset" else str(value).strip().lower()
    if key == "digits":
        return "owndigits" if value is None else f"digits{text}"
    return text


def _own_key(model: object) -> str | None:
    known = MODELS.get(str(model).strip().lower())
    return known.own_key if known else None


def _as_list(value: object) -> list[object]:
    return list(value) if isinstance(value, list | tuple) else [value]
