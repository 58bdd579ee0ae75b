"""Each preset on a small and a large input, beside the library that a script for it would call."""

from functools import partial

import tokenizers

import toksmith
from harness import Bench, Table, call, peer, seconds
from peers import documents
from toksmith.config.presets import presets

PATIENCE = 60  # Seconds, after which a library is stopped.


def every_preset(bench: Bench) -> list[Table]:
    prose = (bench.corpora / "prose/kernel-docs.bin").read_text().split("\0")
    molecules = (bench.corpora / "smiles/train.smi").read_text().splitlines()[:650_000]
    inputs = {}
    for chemistry, texts in enumerate((prose, molecules)):
        for step in (24, 6, 1):
            (folder := bench.scratch / f"{chemistry}-{step}").mkdir()
            (folder / "a.bin").write_text("\0".join(texts[::step]))
            inputs.setdefault(chemistry, []).append(folder)
    rows = [["Preset", "Train, 1 MB", "Train, 24 MB", "Encode, 1 MB", "Encode, 24 MB"]]
    for name, preset in presets().items():
        size, (small, medium, large) = 500 if "smiles" in name else 8000, inputs["smiles" in name]
        slow = preset.get("backend") == "huggingface"  # Its Unigram takes many minutes on 24 MB.
        cells = [_measure(bench, name, size, text) for text in (small, medium if slow else large)]
        name = f"`{name}`" + ", 4 MB for 24" * slow
        rows.append([name, *(cell for pair in zip(*cells, strict=True) for cell in pair)])

    return [rows]


def _measure(bench: Bench, name: str, size: int, folder) -> tuple[str, str]:
    takes_every_atom = name.startswith("smiles-atoms")
    config = bench.config(folder, preset=name, vocab_size=None if takes_every_atom else size)
    bench.run(config | {"holdout": 0}, "--until=export")
    trained, texts = bench.results / "tokenizers/t", list(documents(folder))
    bare = peer("like", folder, size, trained, limit=PATIENCE, long=0).seconds
    library = partial(tokenizers.Tokenizer.from_file, str(trained / "tokenizer.json"))
    return (
        _cell(bench.jobs("count", "combine", "train").seconds, bare),
        _cell(
            call(lambda: toksmith.load(trained).batch_encode(texts)),
            call(lambda: [found.ids for found in library().encode_batch_fast(texts)]),
        ),
    )


def _cell(ours: float, theirs: float) -> str:
    return f"{seconds(ours)} ({'over ' * (theirs == PATIENCE)}{theirs / ours:.1f}x)"
