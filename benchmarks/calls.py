"""Each call of the Python API and each command, beside the bare library."""

import sys
from functools import partial
from itertools import islice

import numpy as np
import tokenizers

import toksmith
from harness import (
    COMPARISON,
    ROOT,
    SNAKEMAKE,
    TOKSMITH,
    Bench,
    Table,
    call,
    faster,
    peer,
    process,
    seconds,
    typical,
)
from overheads import empty_snakefile
from peers import documents

LINE = "The quick brown fox jumps over the lazy dog."


def api_calls(bench: Bench) -> list[Table]:
    bench.run(bench.config("prose", special_tokens=["<pad>"]))
    folder, saved = bench.results / "tokenizers/t", bench.scratch / "saved"
    stock = partial(tokenizers.Tokenizer.from_file, str(folder / "tokenizer.json"))
    ours, theirs = toksmith.load(folder), stock()
    pairs = {
        "`load`": (1, partial(toksmith.load, folder), stock),
        "`save`": (1, lambda: ours.save(saved), lambda: theirs.save(str(saved / "tokenizer.json"))),
        "`token_to_id`": (2000, lambda: ours.token_to_id("the"), lambda: theirs.token_to_id("the")),
        "`id_to_token`": (2000, lambda: ours.id_to_token(500), lambda: theirs.id_to_token(500)),
        "`encode_pair`, two lines": (
            2000,
            lambda: ours.encode_pair(LINE, LINE),
            lambda: theirs.encode(LINE, LINE).ids,
        ),
    }
    prose = "".join(islice(documents(bench.corpora / "prose"), 8000))
    for label, text, times in (("one line", LINE, 2000), ("2 MB", prose[:2_000_000], 1)):
        for name, pair in _one_text(ours, theirs, text).items():
            pairs[f"`{name}`, {label}"] = times, *pair
    for count, times in ((64, 20), (20_000, 1)):
        batch = [prose[500 * n : 500 * n + 500] for n in range(count)]
        for name, pair in _many_texts(ours, stock, batch).items():
            pairs[f"`{name}`, {count:,} texts"] = times, *pair
    rows = [
        faster(what, call(one, times), "tokenizers", call(other, times))
        for what, (times, one, other) in pairs.items()
    ]
    identity = call(lambda: toksmith.load(folder).identity)
    rows.append(
        faster("`load` and `identity`", identity, "load and to_str", call(lambda: stock().to_str()))
    )
    return [[COMPARISON, *rows]]


def _one_text(ours, theirs, text: str) -> dict:
    ids = ours.encode(text)
    return {
        "encode": (lambda: ours.encode(text), lambda: theirs.encode(text).ids),
        "decode": (lambda: ours.decode(ids), lambda: theirs.decode(ids)),
        "tokenize": (
            lambda: ours.tokenize(text),
            lambda: [(found.ids, found.tokens, found.offsets) for found in [theirs.encode(text)]],
        ),
    }


def _many_texts(ours, stock, batch: list[str]) -> dict:
    rows, theirs, padded = ours.batch_encode(batch), stock(), stock()
    padded.enable_padding()

    def collate() -> list:
        found, parts = padded.encode_batch_fast(batch), ("ids", "attention_mask", "type_ids")
        return [np.array([getattr(one, part) for one in found]) for part in parts]

    return {
        "batch_encode": (
            lambda: ours.batch_encode(batch),
            lambda: [found.ids for found in theirs.encode_batch_fast(batch)],
        ),
        "batch_decode": (lambda: ours.batch_decode(rows), lambda: theirs.decode_batch(rows)),
        "collate": (lambda: ours.collate(batch), collate),
    }


def commands(bench: Bench) -> list[Table]:
    def timed(*command) -> float:
        return typical(lambda: process(command, bench.results.parent)).seconds

    bench.run(bench.config("prose"))
    folder, prose = bench.results / "tokenizers/t", bench.corpora / "prose"
    script = (
        "import sys, tokenizers; print(tokenizers.Tokenizer.from_file(sys.argv[1]).encode('a'))"
    )
    bare = timed(sys.executable, "-c", script, folder / "tokenizer.json")
    rows = [COMPARISON]
    for name, argument in (("encode", LINE), ("decode", 500), ("show", LINE)):
        ours = timed(TOKSMITH, name, folder, argument)
        rows.append(faster(f"`toksmith {name}`, one line", ours, "a tokenizers script", bare))
    (small := bench.scratch / "small").mkdir()
    (small / "a.bin").write_text("\0".join(islice(documents(prose), 370)))
    for label, corpus, size in (("1 MB", small, 4000), ("prose", prose, 32768)):
        (work := bench.scratch / label).mkdir()
        options = f"--vocab-size={size}", "--pattern=gpt2", "--out=out"
        ours = process([TOKSMITH, "train", corpus, *options], work).seconds
        theirs = peer("tokenizers", corpus, size).seconds
        rows.append(faster(f"`toksmith train`, {label}", ours, "a tokenizers script", theirs))
        if corpus == small:
            rows.append(faster("The same", ours, "an empty Snakefile", empty_snakefile(bench), 0.5))
    alone = [["What", "Time"]]
    for arguments in (["--help"], ["presets"], ["verify"], ["why", "t"], ["gc", "--max-size=0"]):
        alone.append([f"`toksmith {arguments[0]}`", seconds(timed(TOKSMITH, *arguments))])
    starter = process([TOKSMITH, "init", prose], bench.scratch)
    alone.append(["`toksmith init`", seconds(starter.seconds)])
    for stage in ("export", "evaluate", "report"):
        alone.append([f"The {stage} job", seconds(bench.jobs(stage).seconds)])
    fresh = ["env", f"NUMBA_CACHE_DIR={bench.scratch / 'kernels'}"]
    for what in ("The demo's first run, which compiles", "The demo with compiled kernels"):
        (demo := bench.scratch / what).mkdir()
        command = [*fresh, *SNAKEMAKE, "--cores=all", "-s", ROOT / "Snakefile"]
        alone.append([what, seconds(process(command, demo).seconds)])
    return [rows, alone]
