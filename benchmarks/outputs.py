"""Each metric and each export format by itself, on one thread, beside a library that has it."""

import contextlib
import importlib
import io
import json
import os
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import sentencepiece
import tiktoken.load
import tokenization_scorer

import toksmith
from harness import Bench, Table, call, seconds
from peers import documents
from toksmith.arrays import TEXT
from toksmith.evaluation import distribution, health, measure, profile, table
from toksmith.evaluation.measurement import Comparison, Health, Measurement, TextMeasurement
from toksmith.evaluation.metrics import METRICS
from toksmith.evaluation.subject import Batch, Subject, Text
from toksmith.export.formats import EXPORTS
from toksmith.export.trained import Trained
from toksmith.process import limit_threads
from toksmith.recipe.settings import Recipe
from toksmith.tokenizer.engines.json import JsonEngine
from toksmith.words.counts import WordCounts


def every_metric(bench: Bench) -> list[Table]:
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    limit_threads(1)
    bench.run(bench.config("prose", pattern="gpt2"))
    texts = list(documents(bench.corpora / "prose"))
    small, large = (_metrics(bench, texts[::step]) for step in (112, 4))
    limit_threads(None)
    del os.environ["TOKENIZERS_PARALLELISM"]
    return [_two_sizes(["Metrics", "Beside", "1 MB", "28 MB"], small, large)]


def _metrics(bench: Bench, texts: list[str]) -> dict:
    """From the ids on, which both sides have already."""
    tokenizer, array = toksmith.load(bench.results / "tokenizers/t"), pa.array(texts, TEXT)
    library, encode = tokenizer.engine.library, tokenizer.bulk.encode
    profile.write_profile([array], bench.scratch)
    ids, sizes = encode(array), np.load(bench.scratch / "sizes.npy")
    rows, subject = ids.tolist(), Subject(tokenizer, encode(array[:1400]))
    prose = Batch(Text([], Path(), None, spaced=True, smiles=False), array, ids, sizes)
    molecules = (bench.corpora / "smiles/train.smi").read_text()[: array.nbytes]
    smiles = pa.array(molecules.split(), TEXT)
    chemistry = Batch(replace(prose.text, smiles=True), smiles, encode(smiles), sizes)
    uses, tokens = np.bincount(ids.flat, minlength=32768), [list(map(str, row)) for row in rows]

    def tallied(name: str, batch: Batch):
        prepare = importlib.import_module(f"toksmith.evaluation.tallies.{name}").prepare
        names = (key for key, kind in METRICS.items() if kind.ratio and kind.tally == name)
        return " ".join(names), lambda: prepare(subject)(batch)

    def whole_words():
        letters = WordCounts.read(bench.scratch / "letters.arrow")
        fresh = toksmith.load(bench.results / "tokenizers/t")
        return measure.whole_words(fresh, letters)

    def library_whole_words():
        words = {f" {word}" for document in texts for word in re.findall(r"[^\W\d_]+", document)}
        return library.encode_batch_fast(list(words))

    def scorer():
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            return tokenization_scorer.score(tokens, metric="renyi")

    def intervals():
        sums = {"tokens": np.bincount(np.arange(ids.rows) % 256, ids.lengths).tolist()}
        found = Measurement([TextMeasurement(sums, {})] * 2, Health({}, {}, [], {}, {}), [])
        settings = Comparison(0, "t", ["a", "b"], "a")
        return table.metric_rows(table.Resampled({"t": found}, ["a", "b"], settings), {})

    def timed(names: str, ours, other: str = "", theirs=None):
        label = ", ".join(f"`{name}`" for name in names.split())
        return (label, other), (call(ours), theirs and call(theirs))

    return dict(
        [
            timed(*tallied("sizes", prose)),
            timed(
                *tallied("round_trip", prose), "decode_batch", partial(library.decode_batch, rows)
            ),
            timed(*tallied("unknowns", prose)),
            timed(*tallied("ngrams", prose)),
            timed(*tallied("atoms", chemistry)),
            timed("median_length p99_length", lambda: np.percentile(ids.lengths, [50, 99])),
            timed(
                "renyi_efficiency entropy vocabulary_used",
                lambda: distribution.distribution_metrics(np.bincount(ids.flat)),
                "tokenization-scorer",
                scorer,
            ),
            timed("whole_words", whole_words, "encode_batch_fast", library_whole_words),
            timed(
                "unreachable_tokens absent_tokens rare_tokens border_tokens max_digits",
                lambda: health.vocabulary_health(
                    subject, subject.spellings.lengths > 1, uses, None
                ),
                "model.tokenize",
                lambda: [library.model.tokenize(token) for token in library.get_vocab()],
            ),
            timed("tokens relative_tokens parity gini", intervals),
        ]
    )


def every_format(bench: Bench) -> list[Table]:
    config = bench.config("prose", vocab_size=[4096, 131072])
    config["tokenizers"]["sp"] = {"backend": "sentencepiece", "vocab_size": [4096, 131072]}
    bench.run(config, "--until=export")
    small, large = (_formats(bench, size) for size in (4096, 131072))
    return [_two_sizes(["File", "Beside", "4,096 tokens", "131,072 tokens"], small, large)]


def _formats(bench: Bench, size: int) -> dict:
    def trained(family: str) -> Trained:
        folder = bench.results / f"tokenizers/{family}-{size}"
        recipe = Recipe(**json.loads((folder / "manifest.json").read_text())["settings"])
        model = (folder / "tokenizer.model").read_bytes() if recipe.sentencepiece else None
        return Trained(
            recipe, JsonEngine((folder / "tokenizer.json").read_bytes()), [], model, None, None, []
        )

    def write(name: str, subject: Trained):
        return partial(importlib.import_module(EXPORTS[name]).write, subject, out)

    out, bpe, pieces = bench.scratch, trained("t"), trained("sp")
    ranks = {spelling: number for number, spelling in enumerate(bpe.engine.spellings)}
    processor = sentencepiece.SentencePieceProcessor(model_proto=pieces.sentencepiece)
    work = {
        ("tokenizer.json", "Tokenizer.save"): (
            lambda: (out / "a.json").write_text(bpe.stock.to_str(pretty=True)),
            lambda: bpe.stock.save(str(out / "b.json")),
        ),
        ("vocab.json and merges.txt", "BPE.save"): (
            write("vocab.json", bpe),
            lambda: bpe.stock.model.save(str(out)),
        ),
        ("tokenizer.tiktoken", "dump_tiktoken_bpe"): (
            write("tokenizer.tiktoken", bpe),
            lambda: tiktoken.load.dump_tiktoken_bpe(ranks, str(out / "b.tiktoken")),
        ),
        ("tokenizer.model", "serialized_model_proto"): (
            write("tokenizer.model", pieces),
            lambda: (out / "b.model").write_bytes(processor.serialized_model_proto()),
        ),
        ("tokenizer_config.json", ""): (write("tokenizer_config.json", bpe), None),
    }
    return {names: (call(ours), theirs and call(theirs)) for names, (ours, theirs) in work.items()}


def _two_sizes(header: list[str], small: dict, large: dict) -> Table:
    def cell(ours: float, theirs: float | None) -> str:
        return seconds(ours) + (f" ({theirs / ours:.2f}x)" if theirs else "")

    return [header, *([*names, cell(*small[names]), cell(*large[names])] for names in small)]
