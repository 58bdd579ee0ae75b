"""Configs for people who have only named their folders."""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from toksmith.corpus.readers import split_name
from toksmith.errors import ToksmithError

if TYPE_CHECKING:
    from toksmith.corpus.inspection import Inspection

_TEMPLATE = """\
# Run this with `toksmith run{argument}`. Relative paths start from the working directory.

corpora:  # `toksmith inspect {path}` shows what they give.
{corpora}

# Without this section, every corpus is used whole.
# datasets:
#   main: {{budget: 2GB, weights: {{{weights}}}, deduplicate: true}}

holdout: 0.02  # The share of each corpus that is kept for evaluation.

tokenizers:
  main:
    vocab_size: {vocab_size}  # A list, such as [16384, 32768], trains once.
    pattern: o200k  # Or gpt2, llama3, qwen2, or {{regex: ...}}.
    special_tokens: ["<|endoftext|>"]
  # other: {{preset: sp-code-bpe, vocab_size: {vocab_size}}}  # `toksmith presets` lists them.

# evaluation:
#   references: {{gpt2: openai-community/gpt2}}
"""


def named_corpora(paths: Sequence[str]) -> dict[str, str]:
    corpora: dict[str, str] = {}
    for path in paths:
        stem = split_name(os.path.abspath(path)).stem[:80]
        name = stem if stem.isprintable() and stem.strip(" *") else "corpus"
        while name in corpora:
            name += "+"
        corpora[name] = path
    return corpora


def write_starter(
    path: Path, folders: Sequence[str], keys: dict[str, object], vocab_size: int
) -> list[str]:
    """`keys` are for every corpus. Returns what must be settled before the config can run."""
    from toksmith.config.loading import validated
    from toksmith.corpus.inspection import inspect
    from toksmith.corpus.settings import Corpus
    from toksmith.store.ownership import staging

    if os.path.lexists(path):
        raise ToksmithError(f"{path} exists. Remove it, or give another --out.")
    corpora, lines = named_corpora(folders), []
    problems: list[str] = []
    for name, folder in corpora.items():
        found = inspect(name, validated(Corpus, {"path": folder, **keys}))
        lines += [f"  {_yaml(name)}:", *_entry({"path": folder, **keys}, found)]
        problems += filter(None, [found.problem])
    text = _TEMPLATE.format(
        path=path,
        argument="" if path == Path("config/config.yaml") else f" {path}",
        corpora="\n".join(lines),
        weights=", ".join(f"{_yaml(name)}: 1" for name in corpora),
        vocab_size=vocab_size,
    )
    with staging(path.parent) as directory:  # A failed write then leaves no partial config.
        (directory / path.name).write_text(text, encoding="utf-8")
        (directory / path.name).rename(path)
    return problems


def _entry(keys: dict[str, object], found: "Inspection") -> Iterator[str]:
    """A `format` would also apply to the files that a glance did not see, so it is a comment."""
    read_as, formats = found.description.read_as, {one.format for one in found.description.read_as}
    fields = {one.field for one in read_as}
    if len(fields) == 1 and (field := fields.pop()):
        keys.setdefault("field", field[0])
    if found.has_other_splits:
        keys.setdefault("split", "train")
    yield from (f"    {key}: {_yaml(value)}" for key, value in keys.items())
    if "format" not in keys:
        lines = "; `lines` makes each line a document" if formats == {"text"} else ""
        yield f"    # format: {', '.join(sorted(formats))}  # As the extensions tell{lines}."
    if found.problem:
        for one in [one for one in found.fields if one.kind == "text"][:10]:
            yield f"    # field: {_yaml(one.name)}  # {one.sample!a}"


def _yaml(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if text.isprintable() else json.dumps(value, default=str)
