"""Each kind of tokenizer through each interface, on a small and a large input."""

import shutil
from functools import partial

import toksmith
from harness import TOKSMITH, Bench, Table, call, process, seconds
from peers import documents

GPT2 = "openai-community/gpt2"
RECIPES = {
    "`bpe`": {"vocab_size": 8000},
    "`max_count_per_document`": {"vocab_size": 8000, "max_count_per_document": 32},
    "`optimal`": {"vocab_size": 8000, "model": "optimal"},
    "`optimal` with `superword`": {"vocab_size": 8000, "model": "optimal", "superword": {}},
    "`extend`": {"vocab_size": 54000, "extend": GPT2},
    "`shrink`": {"vocab_size": 8000, "shrink": GPT2},
}


def features(bench: Bench) -> list[Table]:
    large = list(documents(bench.corpora / "multilingual"))
    rows = [
        ["Recipe", "Text", "Workflow", "`toksmith.train`", "`batch_encode`", "`toksmith encode`"]
    ]
    for label, texts in (("1 MB", large[::88]), ("88 MB", large)):
        (corpus := bench.scratch / "texts.bin").write_text("\0".join(texts))
        for name, recipe in RECIPES.items():
            workflow = bench.run(bench.config(corpus, **recipe))
            folder, out = bench.results / "tokenizers/t", bench.scratch / "out"
            shutil.rmtree(out, ignore_errors=True)
            times = (
                workflow,
                call(partial(toksmith.train, texts, **recipe)),
                call(lambda folder=folder, texts=texts: toksmith.load(folder).batch_encode(texts)),
                process([TOKSMITH, "encode", folder, corpus, f"--out={out}/ids"]).seconds,
            )
            rows.append([name, label, *map(seconds, times)])
    return [rows]
