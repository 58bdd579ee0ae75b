"""The other models: their time beside the libraries, and what they gain."""

import time
from pathlib import Path

import numpy as np
from tokenizers import models, trainers

from harness import COMPARISON, OVERHEAD, Bench, Table, faster, peer, seconds, typical, within
from peers import byte_level
from toksmith.arrays import read_batches
from toksmith.evaluation.table import gini

UNIGRAMS = {
    "huggingface": {"model": "unigram", "backend": "huggingface", "pattern": "gpt2"},
    "sentencepiece": {"model": "unigram", "backend": "sentencepiece"},
    "native, byte-level": {"model": "unigram", "pattern": "gpt2"},
    "native, characters": {"model": "unigram", "byte_level": False},
}
# The help pages' languages that FLORES-200 has too, and how much of each the mix takes.
LANGUAGES = {
    "en-us": ("eng_Latn", 10),
    "de": ("deu_Latn", 3),
    "ru": ("rus_Cyrl", 1),
    "fi": ("fin_Latn", 0.5),
    "ja": ("jpn_Jpan", 0.3),
    "zh-cn": ("zho_Hans", 0.3),
    "ko": ("kor_Hang", 0.2),
    "el": ("ell_Grek", 0.2),
    "hi": ("hin_Deva", 0.2),
}


def models_and_backends(bench: Bench) -> list[Table]:
    prose = bench.corpora / "prose"
    native, overhead = [COMPARISON], [OVERHEAD]
    for what, name, keys in (
        ("WordPiece", "tokenizers WordPiece", {"preset": "bert-wordpiece"}),
        ("Word-level", "tokenizers word-level", {"preset": "lm-word"}),
        ("Character BPE with a suffix", "tokenizers suffix BPE", {"preset": "word-bpe"}),
    ):
        native.append(
            faster(
                what, bench.training("prose", **keys).seconds, name, peer(name, prose).seconds, 10
            )
        )
    bare, tokens = {}, {}
    for name, keys in (
        ("tokenizers", {"backend": "huggingface", "pattern": "gpt2"}),
        ("sentencepiece BPE", {"backend": "sentencepiece"}),
        ("tokenizers Unigram", {"backend": "huggingface", "pattern": "gpt2", "model": "unigram"}),
        ("sentencepiece Unigram", {"backend": "sentencepiece", "model": "unigram"}),
    ):
        # A peer that is slower than the other's Unigram cannot be the faster one, so it is stopped.
        bare[name] = peer(name, prose, limit=(limit := bare.get("tokenizers Unigram"))).seconds
        if bare[name] != limit:
            ours = typical(lambda keys=keys: (bench.run(bench.config("prose", **keys)),))[0]
            what = f"Whole cold run, {keys['backend']} {keys.get('model', 'bpe')}"
            overhead.append(within(what, ours, name, bare[name], 1.15))
            if "Unigram" in name:
                tokens[keys["backend"]] = bench.metric("t", "tokens")
    best = min((name for name in bare if "Unigram" in name), key=bare.__getitem__)
    for what in ("native, byte-level", "native, characters"):
        cost = bench.training("prose", **UNIGRAMS[what])
        native.append(faster(f"Unigram, {what}", cost.seconds, best, bare[best], 10))
        bench.run(bench.config("prose", **UNIGRAMS[what]))
        tokens[what] = bench.metric("t", "tokens")
    counts = [["Unigram: held-out tokens", "prose", "The Python manual alone, at 16,384"]]
    for what, keys in UNIGRAMS.items():
        bench.run(bench.config("prose/python-docs.bin", vocab_size=16384, **keys))
        whole = f"{tokens[what]:,.0f}" if what in tokens else "stopped: slower than huggingface"
        counts.append([what, whole, f"{bench.metric('t', 'tokens'):,.0f}"])
    return [native, counts, overhead]


def chemistry(bench: Bench) -> list[Table]:
    rows = [["Preset", "Bytes a token", "Atoms split", "Count and train", "Peak"]]
    for name, size in (("smiles-atoms", None), ("smiles-bpe", 512), ("smiles-atom-bpe", 512)):
        bench.run(bench.config("smiles", preset=name, vocab_size=size))
        density, split = (bench.metric("t", m) for m in ("bytes_per_token", "split_atoms"))
        cost = bench.jobs("count", "combine", "train")
        rows.append(
            [
                name,
                f"{density:.2f}",
                f"{split:.1%}",
                seconds(cost.seconds),
                f"{cost.peak_mb:,.0f} MB",
            ]
        )
    return [rows]


def parity(bench: Bench) -> list[Table]:
    lines: dict[str, dict[str, list[str]]] = {}
    for split in ("dev", "devtest"):
        (bench.scratch / split).mkdir()
        for name, (flores, _) in LANGUAGES.items():
            source = bench.corpora / "flores" / split / f"{flores}.{split}"
            (bench.scratch / split / f"{name}.txt").symlink_to(source)
            lines.setdefault(split, {})[name] = source.read_text().splitlines()
    shared = {
        "corpora": {
            name: str(bench.corpora / "multilingual" / f"{name}.bin") for name in LANGUAGES
        },
        "datasets": {
            "all": {"proportions": {name: share for name, (_, share) in LANGUAGES.items()}}
        },
        "evaluation": {"parallel": str(bench.scratch / "devtest")},
    }
    rows = [["Trainer", "Gini on unseen parallel text", "Count and train"]]
    balance = {"path": str(bench.scratch / "dev")}
    for name, keys in (
        ("Plain BPE", {}),
        ("parity-bpe, window 100", {"model": "parity-bpe", "balance": balance | {"window": 100}}),
        ("parity-bpe", {"model": "parity-bpe", "balance": balance}),
    ):
        bench.run(bench.config("multilingual", **keys) | shared)
        rows.append(
            [
                name,
                f"{bench.metric('t', 'gini', 'parallel'):.4f}",
                seconds(bench.jobs("count", "combine", "train").seconds),
            ]
        )
    return [[*rows, _library_parity(bench.results, lines)]]


def _library_parity(results: Path, lines: dict[str, dict[str, list[str]]]) -> list[str]:
    from toksmith.recipe.patterns import PATTERNS

    corpora: dict[str, list[str]] = {name: [] for name in LANGUAGES}
    for batch in (
        batch for path in results.glob("datasets/all/*.arrow") for batch in read_batches(path)
    ):
        corpora[batch["corpus"][0].as_py()] += batch["text"].to_pylist()
    library, options = byte_level(models.BPE(), PATTERNS["o200k"])
    began = time.perf_counter()
    trainer = trainers.ParityBpeTrainer(num_merges=32768 - 256, **options)
    trainer.train_from_iterator(
        library, list(corpora.values()), dev_iterators=list(lines["dev"].values())
    )
    elapsed = time.perf_counter() - began
    counts = [
        sum(len(found.ids) for found in library.encode_batch(text))
        for text in lines["devtest"].values()
    ]
    return ["tokenizers' ParityBpeTrainer", f"{gini(np.array(counts)):.4f}", seconds(elapsed)]
