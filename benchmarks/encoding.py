"""Evaluating and encoding whole corpora, beside `tokenizers` and gigatoken."""

import random
import sys
from collections import deque
from functools import partial
from itertools import chain, islice

import gigatoken
import snaptokens
import tokenizers
from huggingface_hub import hf_hub_download

import toksmith
from harness import (
    COMPARISON,
    OVERHEAD,
    TOKSMITH,
    Bench,
    Cost,
    Table,
    call,
    faster,
    process,
    typical,
    within,
)
from peers import documents

PUBLISHED = (
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "google-t5/t5-small",
    "FacebookAI/xlm-roberta-base",
    "openai-community/gpt2",
)
GIGATOKEN = """
import sys, gigatoken, awkward, pathlib
source = gigatoken.TextFileSource(sorted(pathlib.Path(sys.argv[2]).glob("*.bin")), b"\\0")
ids = gigatoken.Tokenizer(sys.argv[1]).encode_files(source)
awkward.to_numpy(awkward.flatten(ids)).astype("uint16").tofile("out/ids")
"""


def encoding(bench: Bench) -> list[Table]:
    rows = [row for corpus in ("code", "unseen", "prose") for row in _jobs(bench, corpus)]
    return [[COMPARISON, *rows, *_in_python(bench)]]


def foreign(bench: Bench) -> list[Table]:
    return [[COMPARISON, *_published(bench, "prose", 2), *_published(bench, "unseen", 6)]]


def _published(bench: Bench, corpus: str, every: int) -> Table:
    texts = list(islice(documents(bench.corpora / corpus), 0, None, every))
    files = {name: hf_hub_download(name, "tokenizer.json") for name in PUBLISHED}
    library = tokenizers.Tokenizer.from_file(files.pop("openai-community/gpt2"))
    words = sorted({word for text in texts for word in text.split() if len(word) > 5})
    library.add_tokens(random.Random(0).sample(words, 100_000))
    files["GPT-2 with 100,000 added tokens"] = str(bench.scratch / "added.json")
    library.save(str(bench.scratch / "added.json"))

    def by_library(path: str) -> list[list[int]]:
        library = tokenizers.Tokenizer.from_file(path)
        return [found.ids for found in library.encode_batch_fast(texts, add_special_tokens=False)]

    rows = []
    for name, path in files.items():
        toksmith.load(path).batch_encode(texts[::20])  # It compiles any kernel that is missing.
        ours = call(lambda path=path: toksmith.load(path).batch_encode(texts))
        theirs = call(partial(by_library, path))
        rows.append(faster(f"{name}, {corpus}", ours, "encode_batch_fast", theirs, 8))
    return rows


def id_formats(bench: Bench) -> list[Table]:
    def cost(**keys) -> Cost:
        def once() -> Cost:
            encode = {"e": {"tokenizer": "t", "add_eos": True, **keys}}
            config = bench.config("code", preset="chat") | {"encode": encode}
            bench.run(config, "--forcerun=encode", "--until=index", cold=False)
            return bench.jobs("encode", "index")

        return typical(once)

    flat, rows = cost(format="flat"), [[*OVERHEAD, "Peak, MB"]]
    for name, shuffle, target in (("megatron", False, 1.1), ("megatron", True, 1.5)):
        ours, what = cost(format=name, shuffle=shuffle), f"{name}, shuffled" if shuffle else name
        rows.append([*within(what, ours.seconds, "flat", flat.seconds, target), str(ours.peak_mb)])
    return [rows]


def _jobs(bench: Bench, corpus: str) -> Table:
    path, folder = bench.corpora / corpus, bench.results / "tokenizers/t"
    config = bench.config(corpus, pattern="gpt2") | {
        "holdout": 0,
        "evaluation": {"texts": {"whole": str(path)}},
        "encode": {"e": {"tokenizer": "t", "format": "flat"}},
    }

    def both() -> tuple[float, float]:
        bench.run(config)
        return bench.jobs("encode", "index").seconds, bench.jobs("evaluate").seconds

    def writing(*command) -> float:
        def once():
            for old in (bench.scratch / "out").iterdir():
                old.unlink()
            return process(command, bench.scratch)

        (bench.scratch / "out").mkdir(exist_ok=True)
        return typical(once).seconds

    encoded, evaluated = (sorted(times)[1] for times in zip(both(), both(), both(), strict=True))
    script = writing(sys.executable, "-c", GIGATOKEN, folder / "tokenizer.json", path)
    command = writing(TOKSMITH, "encode", folder, path, "--out=out/ours")
    library, texts = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json")), documents(path)
    batches = list(iter(lambda: list(islice(texts, 2000)), []))
    sample = [batch[::10] for batch in batches]  # All of `code` would take five minutes.
    scale = sum(map(len, chain(*batches))) / sum(map(len, chain(*sample)))
    bare = scale * call(lambda: deque(map(library.encode_batch_fast, sample), 0))
    return [
        faster(f"Evaluate job, all metrics, {corpus}", evaluated, "encode_batch_fast", bare, 20),
        faster(f"Encode job, {corpus}", encoded, "encode_batch_fast", bare, 20),
        faster("The same", encoded, "a gigatoken script", script, 2 if corpus == "code" else 1),
        faster(f"`toksmith encode --out`, {corpus}", command, "a gigatoken script", script, 1),
    ]


def _in_python(bench: Bench) -> Table:
    folder, texts = bench.results / "tokenizers/t", list(documents(bench.corpora / "prose"))
    ours = partial(toksmith.load, folder)
    theirs = partial(gigatoken.Tokenizer, str(folder / "tokenizer.json"))
    lists = call(lambda: theirs().encode_batch_list(texts))
    snap = partial(snaptokens.Tokenizer.from_file, str(folder / "tokenizer.json"))
    to_lists = min(
        (lists, "gigatoken"),
        (call(lambda: [found.ids for found in snap().encode_batch(texts)]), "snaptokens"),
    )
    to_arrays = min(
        (call(lambda: theirs().encode_batch(texts)), "gigatoken"),
        (call(lambda: snap().encode_batch_flat(texts)), "snaptokens"),
    )
    return [
        faster(what, call(action), best, other, 1)
        for what, action, (other, best) in (
            ("Load and `batch_encode` prose", lambda: ours().batch_encode(texts), to_lists),
            ("Load and `encode_stream` prose", lambda: list(ours().encode_stream(texts)), to_lists),
            (
                "Load and encode prose to arrays",
                lambda: list(ours().bulk.encode_list(texts)),
                to_arrays,
            ),
        )
    ]
