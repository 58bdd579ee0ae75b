"""vocab.json with merges.txt."""

import json
from pathlib import Path

import tokenizers

from toksmith.export.formats import Encoder, Facts, Obstacle
from toksmith.export.trained import Trained
from toksmith.tokenizer.engines.vocab_pair import merges_text
from toksmith.words.components import merges_of

LIBRARY = "tokenizers"


def obstacle(trained: Trained) -> Obstacle | None:
    if trained.not_plain_bpe:
        return trained.not_plain_bpe
    if any(left.startswith("#version") for left, _ in merges_of(trained.engine.spec["model"])):
        return Obstacle("readers would take a merge that starts with #version for the header")
    return None


def write(trained: Trained, folder: Path) -> Facts:
    spec = trained.engine.spec
    vocab = json.dumps(spec["model"]["vocab"], ensure_ascii=False)
    (folder / "vocab.json").write_text(vocab, encoding="utf-8")
    (folder / "merges.txt").write_text(
        merges_text(spec, merges_of(spec["model"])), encoding="utf-8"
    )
    return {
        "with": "merges.txt",
        "normalizer": spec["normalizer"],
        "pre_tokenizer": spec["pre_tokenizer"],
    }


def encoder(folder: Path, facts: Facts) -> Encoder:
    parts: dict[str, object] = {"model": {"type": "BPE", "vocab": {}, "merges": []}}
    parts |= {name: facts[name] for name in ("normalizer", "pre_tokenizer")}
    library = tokenizers.Tokenizer.from_str(json.dumps(parts))
    library.model = tokenizers.models.BPE.from_file(
        str(folder / "vocab.json"), str(folder / "merges.txt")
    )
    return lambda texts: [found.ids for found in library.encode_batch_fast(texts)]
