"""Write a tokenizer in every format that can hold it, and prove that each gives the same ids."""

import importlib
from itertools import zip_longest
from pathlib import Path

from toksmith.errors import ToksmithError
from toksmith.export.formats import EXPORTS, Facts
from toksmith.export.trained import Trained
from toksmith.libraries import versions_of
from toksmith.tokenizer.custom_steps import guarded
from toksmith.tokenizer.engines.json import JsonEngine
from toksmith.words.components import flatten

HARD_STRINGS = (
    "",
    " ",
    "hello 世界",
    "  two leading, two trailing  ",
    "tabs\tand\r\nCRLF\n\n\n    indent\n",
    "I'm sure they'RE 1234567.89 off by 0x1F",
    "e\u0301 é ﬁ ① Ａ İ ß ǅ",
    "नमस्ते مرحبا שלום សួស្តី 안녕 こんにちは",
    "👩‍👩‍👧‍👦 🇫🇮 \U0010ffff",
    "\0\x01\x7f\x85\xa0\u2028\u3000\ufeff\ufffd",
    "a▁b ▁ ▅ Ġ Ċ ##x </w> \ufdd0\ufdd2",
    "<0x41> <s>a</s> <unk> [CLS] <|endoftext|>",
    "a" * 300 + " " * 300 + "=" * 300,
    "CC(=O)Oc1ccccc1Cl.[Na+]>>[13CH3][C@@H](Br)%12",
)


def write_formats(trained: Trained, folder: Path, tries_other_libraries: bool) -> dict[str, Facts]:
    """Returns, for each format, what was checked or why it is absent."""
    specials = " x".join(list(trained.engine.specials)[:20])
    texts = [*HARD_STRINGS, specials, " ".join(trained.recipe.added_tokens), *trained.samples]
    expected = [
        found.ids for found in trained.stock.encode_batch_fast(texts, add_special_tokens=False)
    ]
    source = trained.stock.to_str(pretty=True)
    if "pre_tokenizer" in trained.engine.custom_steps:
        source = guarded(source)
    (folder / "tokenizer.json").write_text(source, encoding="utf-8")
    report: dict[str, Facts] = {
        "tokenizer.json": {"checked": _check_decoding(trained, texts, expected)}
    }
    for name, module in EXPORTS.items():
        kind = importlib.import_module(module)
        if obstacle := kind.obstacle(trained):
            report[name] = {"absent": obstacle.reason, "by_a_setting": obstacle.by_a_setting}
            continue
        facts = kind.write(trained, folder)
        checked = f"not checked: {kind.LIBRARY} is not installed"
        if not kind.LIBRARY or "pre_tokenizer" in trained.engine.custom_steps:
            checked = "not checked: no Python library can run it"
        elif not tries_other_libraries:
            checked = "not checked: only the workflow tries other libraries"
        elif versions_of([kind.LIBRARY]):
            for text, ours, theirs in zip(
                texts, expected, kind.encoder(folder, facts)(texts), strict=True
            ):
                if ours != theirs:
                    raise ToksmithError(
                        f"{name} and tokenizer.json give different ids for {text[:60]!r}, so "
                        "nothing was exported. Please report this, with the config."
                    )
            checked = f"{kind.LIBRARY} gave the same ids on {len(texts)} texts"
        report[name] = facts | {"checked": checked}
    return report


def find_inherited_losses(
    engine: JsonEngine, samples: list[str], *, has_other_losses: bool
) -> list[str]:
    """Return why the pipeline that a tokenizer takes from its base does not decode exactly.

    A step that adds a prefix or replaces a fixed string is often undone by the decoder, so a round
    trip that includes those strings decides. Any other normalizer discards information.
    """
    reasons = []
    texts = [*HARD_STRINGS, "".join(map(chr, range(256))), *samples]
    for step in flatten(engine.spec["normalizer"]):
        if step["type"] == "Replace" and "String" in step["pattern"]:
            texts += [f"a{step['pattern']['String']}b", f"a{step['content']}b"]
        elif step["type"] not in ("Prepend", "ByteLevel"):
            reasons.append(f"its base's {step['type']} normaliser")
    if reasons or has_other_losses:
        return list(dict.fromkeys(reasons))
    for text, decoded in zip(texts, engine.decode(engine.encode(texts, False)), strict=True):
        if decoded != text:
            changed = next((a or b for a, b in zip_longest(text, decoded) if a != b), "")
            return [f"its base's pipeline changes text such as {changed!a}"]
    return []


def _check_decoding(trained: Trained, texts: list[str], ids: list[list[int]]) -> str:
    if trained.engine.custom_steps:  # Run them now, so that one that raises fails here.
        trained.engine.decode(trained.engine.encode(texts, False))
    if trained.losses or trained.recipe.base:
        return f"tokenizers encoded {len(texts)} texts"
    for text, decoded in zip(texts, trained.engine.decode(ids), strict=True):
        if decoded != text:
            raise ToksmithError(
                f"tokenizer.json does not decode {text[:60]!r} exactly, so nothing was exported. "
                "Please report this, with the config."
            )
    return f"tokenizers decoded {len(texts)} texts exactly"
