"""Encoded datasets: every document once and whole, in any order, split and format."""

import json
import os
import shutil
import subprocess
from collections import Counter
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
import tokenizers

import toksmith
from support.project import simple
from support.reading import jsonl, lines_of
from support.texts import sentences, source_code
from support.zoo import ZOO
from toksmith.corpus.listing import layout
from toksmith.corpus.readers import documents as reading
from toksmith.corpus.readers import text as text_reader
from toksmith.corpus.settings import Corpus
from toksmith.errors import ToksmithError
from toksmith.export.ids import batches, runs
from toksmith.export.ids import documents as encoding
from toksmith.export.ids.from_files import encode_files
from toksmith.export.ids.settings import IdSettings
from toksmith.tokenizer.split_points import SplitPointFinder


def manifest_of(here, name="e"):
    return json.loads((here.results / "encoded" / name / "manifest.json").read_text())


def flat_rows(folder, shard):
    ids_file, offsets_file = shard["files"]
    ids = np.fromfile(folder / ids_file, shard["dtype"])
    return [
        row.tolist() for row in np.split(ids, np.fromfile(folder / offsets_file, np.int64)[1:-1])
    ]


def rows_of(here, name="e"):
    folder, manifest = here.results / "encoded" / name, manifest_of(here, name)
    if manifest["settings"]["format"] == "flat":
        return [row for shard in manifest["shards"] for row in flat_rows(folder, shard)]
    tables = (
        pa.ipc.open_file(folder / file).read_all()
        for s in manifest["shards"]
        for file in s["files"]
    )
    return [row for table in tables for row in table["ids"].to_pylist()]


def texts_of(here, name="e"):
    return toksmith.load(here.tokenizer("t")).batch_decode(rows_of(here, name), skip_special=True)


def encoded(corpus="data", **keys):
    return simple(corpus, special_tokens=["<s>", "</s>"]) | {
        "encode": {"e": {"tokenizer": "t", **keys}}
    }


@pytest.fixture
def small_parts(monkeypatch):
    """So that a few megabytes cross every boundary."""
    monkeypatch.setattr(reading, "_MOST_ROWS", 50)
    monkeypatch.setattr(layout, "SHARD_BYTES", 1 << 19)
    monkeypatch.setattr(layout, "_OWN_SHARD_BYTES", 1 << 10)
    monkeypatch.setattr(text_reader, "_STRAY_BYTES", 1 << 18)
    monkeypatch.setattr(text_reader, "BLOCK", 1 << 16)
    monkeypatch.setattr(encoding, "STRETCH", 100_000)
    monkeypatch.setattr(runs, "RUN_TOKENS", 20_000)
    monkeypatch.setattr(runs, "RANGE_TOKENS", 9_000)
    for module in (runs, batches):
        monkeypatch.setattr(module, "BLOCK_TOKENS", 7_000)


@pytest.mark.parametrize("keys", [{}, {"format": "flat", "shuffle": True, "shard_tokens": 50_000}])
def test_every_document_is_encoded_once_and_whole_by_default(here, small_parts, keys):
    long = "\n\n  ".join(sentences(16_000))
    records = [*source_code()[:300], long[::-1], "after"]
    here.write("data/a.jsonl", jsonl(records))
    here.write("data/b.txt", long)
    config = encoded(add_bos=True, add_eos=True, **keys)
    here.run(config)
    library = tokenizers.Tokenizer.from_file(str(here.tokenizer("t") / "tokenizer.json"))
    expected = [[0, *found.ids, 1] for found in library.encode_batch_fast([*records, long])]
    assert sorted(rows_of(here)) == sorted(expected) and here.documents("heldout")
    manifest, counts = (
        manifest_of(here),
        {"documents": len(expected), "tokens": sum(map(len, expected))},
    )
    assert manifest.items() >= counts.items()
    assert manifest["splits"] == {"train": {"main": counts | {"lossy_documents": 0}}}
    assert toksmith.load(here.tokenizer("t")).matches(manifest["tokenizer"])


@pytest.mark.parametrize("name", ZOO)
def test_a_long_document_gets_the_ids_of_the_whole(zoo, project, monkeypatch, name):
    monkeypatch.setattr(encoding, "STRETCH", 5000)
    text = "".join(source_code()[:25]) + "".join(sentences(200, script="han")) + " 1234567" * 900
    tokenizer, out = toksmith.load(zoo.tokenizer(name)), project.folder / "out"
    counts, *_ = encode_files(
        tokenizer, Corpus(path=str(project.write("a.txt", text))), out, IdSettings()
    )
    expected = tokenizer.engine.encode([text], False)[0]
    assert np.fromfile(f"{out}.ids", np.uint16).tolist() == expected
    assert (counts.documents, counts.lossy_documents) == (1, tokenizer.decode(expected) != text)


UNBOUNDED_CONTEXTS = {
    "digits": "".join(str(index * 7919 % 10_007) for index in range(5_000)),
    "one letter": "e" * 20_001,
    "two words": "to be " * 4_001,
    "spaces": " " * 20_001,
    "string": '"' + "x = y + 1; " * 2_000 + '"',
}


@pytest.mark.parametrize(
    "recipe",
    [
        {},
        {"pattern": "llama3", "digits": "3-from-right"},
        {"pattern": "none"},
        {"pattern": {"regex": r'"[^"]*"|\w+|\s+|.'}},
        {"model": "superbpe"},
        {"model": "unigram", "byte_level": False, "prefix_space": True},
        {"pattern": "gpt2", "added_tokens": ["   "]},
    ],
    ids=str,
)
def test_ids_are_exact_where_a_split_depends_on_distant_text(project, monkeypatch, recipe):
    monkeypatch.setattr(encoding, "STRETCH", 8192)
    prose = " ".join(sentences(300))
    texts = [text[:3000] for text in UNBOUNDED_CONTEXTS.values()]
    tokenizer = toksmith.train([*texts, *sentences(300)], vocab_size=600, **recipe)
    documents = [
        prose[: 1000 + shift] + text + prose
        for text in UNBOUNDED_CONTEXTS.values()
        for shift in range(3)
    ]
    corpus = Corpus(path=str(project.write("a.jsonl", jsonl(documents))))
    encode_files(tokenizer, corpus, project.folder / "out", IdSettings())
    expected = [i for row in tokenizer.engine.encode(documents, False) for i in row]
    assert np.fromfile(project.folder / "out.ids", np.uint16).tolist() == expected


@pytest.mark.parametrize("name", [name for name in ZOO if "smiles" not in name])
def test_ordinary_text_has_a_split_point(zoo, name):
    bulk = toksmith.load(zoo.tokenizer(name)).bulk
    finder = SplitPointFinder(bulk, bulk.native.splitter.automaton)
    for text in ("".join(source_code()[:20]), "\n".join(sentences(200, script="hindi"))):
        assert any(finder.find_offset(text[start : start + 4096]) for start in range(0, 9000, 1024))


def test_indivisible_text_beyond_the_memory_limit_is_refused(zoo, project, monkeypatch):
    monkeypatch.setattr(encoding, "STRETCH", 8192)
    monkeypatch.setattr(encoding, "memory_limit", lambda: 10**6)
    tokenizer, out = toksmith.load(zoo.tokenizer("default")), project.folder / "out"
    encode_files(
        tokenizer, Corpus(path=str(project.write("a.txt", "a " * 50_000))), out, IdSettings()
    )
    with pytest.raises(ToksmithError, match=r"in one piece.*`separator`"):
        encode_files(
            tokenizer, Corpus(path=str(project.write("a.txt", "a" * 10**5))), out, IdSettings()
        )


@pytest.mark.parametrize("shuffle", [False, True])
def test_llmc_shards_have_boundaries_and_equal_sizes(here, shuffle):
    documents = [*sentences(300), " ".join(sentences(200, seed=1))]
    here.write("large.jsonl", jsonl(documents[3:]))
    here.write("small.jsonl", jsonl(documents[:3]))
    config = encoded(format="llmc", shard_tokens=5000, shuffle=shuffle)
    here.run(config | {"corpora": {"large": "large.jsonl", "small": "small.jsonl"}})
    paths = sorted(here.results.glob("encoded/e/*.bin"))
    shards = [np.fromfile(path, np.uint16, offset=1024) for path in paths]
    sizes = list(map(len, shards))
    assert 2500 <= max(sizes) - 1 <= min(sizes) <= max(sizes) <= 5000
    assert [np.fromfile(path, np.int32, 3)[2] for path in paths] == sizes
    text = toksmith.load(here.tokenizer("t")).decode(np.concatenate(shards))
    assert sorted(text.removesuffix("</s>").split("</s>")) == sorted(documents)
    manifest = manifest_of(here)
    assert manifest["documents"] == len(documents)
    assert [shard["tokens"] for shard in manifest["shards"]] == sizes


def test_llmc_is_refused_without_a_boundary_token(here):
    with pytest.raises(ToksmithError, match=r"encode\.e: t has no eos token"):
        here.run(simple() | {"encode": {"e": {"tokenizer": "t", "format": "llmc"}}})


def test_duplicates_shares_and_truncation_act_on_whole_documents(here, small_parts):
    long = ["\n".join(sentences(15_000, seed)) for seed in range(4)]
    shared_start = long[0] + "\nOnly its end differs."
    here.write("data/a.jsonl", jsonl([*long, shared_start]))
    here.write("data/copy.txt", long[1])
    mixes = {
        "once": {"deduplicate": True},
        "part": {"proportions": {"main": 0.4}, "deduplicate": True},
    }
    mixes["start"] = {"truncate_bytes": 1_100_000}
    config = simple(dataset="once") | {"datasets": mixes}
    here.run(config | {"encode": {name: {"tokenizer": "t", "dataset": name} for name in mixes}})
    assert sorted(texts_of(here, "once")) == sorted([*long, shared_start])
    assert len(texts_of(here, "part")) == 2 and set(texts_of(here, "part")) < {*long, shared_start}
    assert sorted(texts_of(here, "start")) == sorted(t[:1_100_000] for t in [*long, *long[:2]])


def test_a_share_of_one_long_file_names_the_remedies(here):
    here.write("data/a.txt", "\n".join(sentences(20_000)))
    with pytest.raises(ToksmithError, match=r"whole documents.*`separator` or `format: lines`"):
        here.run(encoded() | {"datasets": {"all": {"proportions": {"main": 0.5}}}})
    with pytest.raises(ToksmithError, match=r"No document is left for .*`separator`"):
        here.run(encoded(validation=0.01))


@pytest.fixture
def mixed(here):
    texts = {"en": sentences(1500), "el": sentences(700, script="greek")}
    records = [{"text": text, "lang": name} for name in texts for text in texts[name]]
    here.write("data/1.jsonl", lines_of(records))
    here.write("data/2.jsonl", lines_of(records[::4]))
    return [*records, *records[::4]]


def test_validation_takes_whole_documents_with_their_copies(here, mixed, small_parts):
    here.run(encoded({"path": "data", "group_by": "lang"}, validation=0.1, format="flat"))
    train, validation = texts_of(here), texts_of(here, "e/validation")
    assert Counter(train + validation) == Counter(record["text"] for record in mixed)
    assert set(train).isdisjoint(validation) and 0.07 < len(validation) / len(mixed) < 0.13
    greek = {record["text"] for record in mixed if record["lang"] == "el"}
    splits = manifest_of(here)["splits"]
    assert splits["validation"]["el"]["documents"] == sum(text in greek for text in validation)
    assert [shard["corpus"] for shard in manifest_of(here)["shards"]] == ["el", "en"]
    here.run(encoded({"path": "data", "group_by": "lang"}, format="flat"))
    assert not (here.results / "encoded/e/validation").exists()


def test_a_shuffle_is_seeded_even_and_the_same_on_any_number_of_threads(here, mixed, small_parts):
    config = encoded({"path": "data", "group_by": "lang"}, shuffle=True, shard_tokens=20_000)
    config["datasets"] = {"all": {"proportions": {"en": 1, "el": 2}}}
    here.run(config)
    order, manifest = texts_of(here), manifest_of(here)
    greek = {record["text"] for record in mixed if record["lang"] == "el"}
    assert Counter(order) == Counter(
        r["text"] for r in mixed for _ in range(1 + (r["lang"] == "el"))
    )
    shares = [np.mean([text in greek for text in part]) for part in np.array_split(order, 8)]
    assert max(shares) - min(shares) < 0.12
    assert sum(a == b for a, b in pairwise(order)) < 10
    sizes = [shard["tokens"] for shard in manifest["shards"]]
    assert len(sizes) > 5 and all(19_800 < size <= 20_000 for size in sizes[:-1])
    table = pa.ipc.open_file(here.results / "encoded/e/train-00000.arrow").read_all()
    assert [name == "el" for name in table["corpus"].to_pylist()] == [
        t in greek for t in order[: len(table)]
    ]
    here.run(config | {"store": "other"}, threads=3)
    assert manifest_of(here) == manifest
    here.run(config | {"seed": 1})
    assert texts_of(here) != order and sorted(texts_of(here)) == sorted(order)


def test_documents_that_a_tokenizer_cannot_give_back_are_counted(project):
    vocab = sorted(set(tokenizers.pre_tokenizers.ByteLevel.alphabet()) - {"ą"})  # It lacks byte 5.
    holed = tokenizers.Tokenizer(tokenizers.models.BPE({t: n for n, t in enumerate(vocab)}, []))
    holed.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    holed.decoder = tokenizers.decoders.ByteLevel()
    project.write("holed/tokenizer.json", holed.to_str())
    project.write("data/a.bin", [*sentences(200), "a\x05b", "\x05", "word " * 99 + "Upper"])
    config = simple(lowercase=True) | {"evaluation": {"references": {"holed": "holed"}}}
    said = project.snakemake(
        config | {"encode": {n: {"tokenizer": n} for n in ("t", "holed")}}
    ).stdout
    lossy = [
        manifest_of(project, n)["splits"]["train"]["main"]["lossy_documents"]
        for n in ("t", "holed")
    ]
    assert lossy == [1, 2] and "the ids of 2 of these documents do not decode" in said
    assert [line.split()[:3] for line in said.splitlines()].count(["train", "main", "203"]) == 2


def test_a_copy_is_whole_and_an_edited_shard_is_never_lost(here):
    here.write("data/a.bin", sentences(300))
    here.run(config := encoded(format="flat"))
    rows, shard = rows_of(here), here.results / "encoded/e/main-00000.ids"
    assert here.run(config) == [] and shard.stat().st_nlink == 2
    subprocess.run(["cp", "-r", "results/encoded/e", "copy"], check=True)
    shutil.rmtree(".toksmith/store")
    assert flat_rows(here.folder / "copy", manifest_of(here)["shards"][0]) == rows
    os.utime(shard, (0, 0))  # As a copy of the whole project has other times.
    here.run(config)
    shard.unlink()
    shard.write_bytes(b"mine")
    with pytest.raises(ToksmithError, match=r"main-00000\.ids was edited"):
        here.run(encoded())
