"""Folders as people download them, unpacked or in archives."""

import gzip
import json
import random
import struct

import pytest

from support.project import TO_SHARDS, simple
from support.reading import arrow, jsonl, parquet, read, skipped_in, sources, tar, zipped
from support.texts import sentences
from toksmith.corpus import inspection
from toksmith.corpus.readers import archives
from toksmith.corpus.readers.documents import documents
from toksmith.corpus.settings import Corpus
from toksmith.errors import ToksmithError

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 123456\n"
CARD = "---\nlicense: mit\n{}---\n# A card\n"
CONFIGS = """configs:
- config_name: default
  data_files: [{split: train, path: "big/*"}, {split: test, path: [small.parquet]}]
"""


def rows(text):
    return parquet([{"text": text}])


def saved(text, folder=""):
    state = json.dumps({"_data_files": [{"filename": "data-00000-of-00001.arrow"}]})
    names = ("data-00000-of-00001.arrow", "data-00000-of-00004.arrow", "cache-1f.arrow")
    files = {
        name: arrow([{"text": t}]) for name, t in zip(names, (text, "old", "mapped"), strict=True)
    }
    files |= {"state.json": state, "dataset_info.json": "{}"}
    return {folder + name: content for name, content in files.items()}


HUB = {
    "README.md": CARD.format(""),
    ".gitattributes": "*.parquet filter=lfs",
    "load.py": "import datasets",
    "train_stats.json": '{"text": "statistics"}',
    ".cache/huggingface/download/a.metadata": "0123",
    "data/train-00000-of-00001.parquet": rows("train"),
    "data/validation-00000-of-00001.parquet": rows("validation"),
    "data/unsupervised-00000-of-00001.parquet": rows("unsupervised"),
}
SPLITS = {f"data/{name}_sft-00000-of-00001-ab.parquet": rows(name) for name in ("train", "test")}
DICT = {
    "dataset_dict.json": "{}",
    **saved("a", "train/"),
    **saved("b", "test/"),
    **saved("c", "ood/"),
}
NOTEBOOK = json.dumps({"cells": [{"source": ["x = 1\n", "x"], "outputs": [{"text": "1"}]}]})
REPO = {"a.py": "a = 1 + 1", "b.py": "b = 2 + 2", "c.ipynb": NOTEBOOK, "d.json": "{}"}
REPO |= {".ipynb_checkpoints/c-checkpoint.ipynb": NOTEBOOK, "logo.png": POINTER, "e.ipynb": "{"}
REPO |= {"fixture.zip": zipped({"f.txt": "f"}), "icon.png": bytes(2000)}
LABELLED = {"train.txt": "a", "test.txt": "b", "labels.txt": "c"}
TOPICS = {
    "train-fares.jsonl": jsonl("a"),
    "crash-test-results.jsonl": jsonl("b"),
    "dev-diary.jsonl": jsonl("c"),
}
SUBSET_CONFIGS = """configs:
- {config_name: sample, data_files: sample/*}
- {config_name: everything, default: true, data_files: [{split: train, path: full/*}]}
- {config_name: no, data_dir: no}
"""
SUBSETS = {
    "README.md": CARD.format(SUBSET_CONFIGS),
    "full/0.jsonl": jsonl("ab"),
    "sample/0.jsonl": jsonl("a"),
    "no/train.jsonl": jsonl("c"),
    "no/test.jsonl": jsonl("d"),
}
PAGES = {f"{name}.html": f"<p>{name}</p>" * 9 for name in "xyz"}
LOCK = json.dumps({"packages": [{"name": "a"}] * 20}, indent=1)
SPARK = {"_SUCCESS": "", "._SUCCESS.crc": "crc", "_committed_17": '{"added": []}'}
SPARK |= {f"part-0000{n}-c000.json": jsonl([t]) for n, t in enumerate("ab")}
SPARK |= {f".part-0000{n}-c000.json.crc": "crc" for n in range(2)}

# Each: the files, the corpus's keys, and the documents or the error.
FOLDERS = {
    "hub": (HUB, {}, ["train"]),
    "hub, another split": (HUB, {"split": "dev"}, ["validation"]),
    "hub, an unusual split": (HUB, {"split": ["train", "unsupervised"]}, ["train", "unsupervised"]),
    "hub, all": (HUB, {"split": "all"}, ["train", "unsupervised", "validation"]),
    "hub, no such split": (HUB, {"split": "test"}, "no split `test`.*train, validation, all"),
    "hub, no train": ({"README.md": CARD.format(""), **SPLITS}, {}, "one of test_sft, train_sft"),
    "hub, by its card": (
        {"README.md": CARD.format(CONFIGS), "big/0.parquet": rows("a"), "small.parquet": rows("b")},
        {},
        ["a"],
    ),
    "hub, in lines": (
        {"README.md": CARD.format(""), "train.txt": "a\nb", "test.txt": "c"},
        {"format": "lines"},
        ["a", "b"],
    ),
    "hub, not pulled": (HUB | {"data/train-00000-of-00001.parquet": POINTER}, {}, "git lfs pull"),
    "saved": (saved("a"), {}, ["a"]),
    "saved splits": (DICT, {}, ["a"]),
    "saved splits, by name": (DICT, {"split": "ood"}, ["c"]),
    "saved in part": ({k: v for k, v in saved("a").items() if "01." not in k}, {}, "lacks data-"),
    "records with splits": (
        {
            "README.md": "x",
            "x.train.jsonl": jsonl("a"),
            "test/0.jsonl": jsonl("b"),
        },
        {},
        ["a"],
    ),
    "labels beside splits": (LABELLED, {}, "labels.txt is in one.*`split: train`"),
    "labels beside splits, by key": (LABELLED, {"split": "train"}, ["a"]),
    "labels beside splits, by card": (LABELLED | {"README.md": CARD.format("")}, {}, ["a"]),
    "vocabulary beside splits": (
        {"x.train.tokens": "a" * 9, "x.test.tokens": "b", "vocab.bpe": "c"},
        {},
        "vocab.bpe is in one",
    ),
    "records beside a test split": (
        {"00.jsonl": jsonl("a"), "test.jsonl": jsonl("b")},
        {},
        "00.jsonl is in one",
    ),
    "only topics with split words": (TOPICS, {}, "named like a split.*`split: all`"),
    "only topics with split words, by key": (TOPICS, {"split": "all"}, list("abc")),
    "some topics with split words": (TOPICS | {"jazz.jsonl": jsonl("d")}, {}, list("abcd")),
    "topics beside a card": (
        {"README.md": CARD.format(""), "train-fares.jsonl": jsonl("a"), "jazz.jsonl": jsonl("b")},
        {},
        ["a", "b"],
    ),
    "scripts named train and test": (
        {"train.py": "a", "test/x.py": "b", "eval.py": "c", "model.py": "d"},
        {},
        list("abcd"),
    ),
    "default subset": (SUBSETS, {}, ["a", "b"]),
    "named subset": (SUBSETS, {"subset": "no", "split": "test"}, ["d"]),
    "listed subsets": (SUBSETS, {"subset": ["sample", "no"]}, ["a", "c"]),
    "all subsets": (SUBSETS, {"subset": "all"}, ["a", "a", "b", "c"]),
    "unknown subset": (SUBSETS, {"subset": "sampel"}, "did you mean `sample`"),
    "subsets under a parent": (
        {f"download/{name}": content for name, content in SUBSETS.items()}
        | {"x.jsonl": jsonl("x")},
        {},
        ["a", "b", "x"],
    ),
    "subsets of one file type": (SUBSETS, {"include": "*.jsonl"}, ["a", "b"]),
    "subsets by path": (SUBSETS, {"include": ["full/*", "sample/*"]}, ["a", "a", "b"]),
    "topics in a data_dir": (
        {"README.md": CARD.format("configs: [{data_dir: d}]\n"), "d/jazz.jsonl": jsonl("d")}
        | {f"d/{name}": content for name, content in TOPICS.items()},
        {},
        list("abcd"),
    ),
    "cache of datasets": (
        {
            "wiki-train-00000-of-00002.arrow": arrow([{"text": "a"}]),
            "wiki-test.arrow": arrow([{"text": "b"}]),
            "dataset_info.json": "{}",
        },
        {},
        ["a"],
    ),
    "all splits of texts": (
        {"wiki.train.raw": "a", "wiki.valid.raw": "b", "LICENSE": "c"},
        {"split": "all"},
        ["a", "b"],
    ),
    "no default subset": (
        {name: content for name, content in SUBSETS.items() if not name.startswith("full")},
        {},
        "sample, no. Set `subset`",
    ),
    "one downloaded subset": (
        {name: content for name, content in SUBSETS.items() if name.startswith(("READ", "no/"))},
        {},
        ["c"],
    ),
    "subset without a card": ({"a.txt": "a", "b.txt": "b"}, {"subset": "x"}, "Remove `subset`"),
    "invalid card": (HUB | {"README.md": CARD.format("configs: [\n")}, {}, "cannot be parsed"),
    "records beside pages": (PAGES | {"chats.jsonl": jsonl("a")}, {}, "chats.jsonl lies among"),
    "JSON records beside pages": (PAGES | {"c.json": jsonl("ab")}, {}, "c.json lies among"),
    "an archive beside pages": (PAGES | {"c.zip": zipped({"a": "a"})}, {}, "c.zip lies among"),
    "a lock file beside pages": (PAGES | {"lock.json": LOCK}, {}, [*PAGES.values(), LOCK]),
    "spark": (SPARK, {"field": "text"}, ["a", "b"]),
    "texts with splits": (
        {"wiki.train.raw": "a", "wiki.valid.raw": "b", "LICENSE": "c"},
        {},
        ["a"],
    ),
    "books": (
        {"the train.txt": "a", "a test.txt": "b", "README.md": "c", "d.txt": "d"},
        {},
        list("abcd"),
    ),
    "a site": (
        {"README.md": CARD.format(""), "a.md": "a page " * 9, "b.json": '["b"]'},
        {},
        ["a page " * 9, "b"],
    ),
    "a repository": (REPO, {}, ["a = 1 + 1", "b = 2 + 2", "x = 1\nx", "{}"]),
    "a repository's python": (REPO, {"include": "*.py"}, ["a = 1 + 1", "b = 2 + 2"]),
    "a repository and a table": (
        REPO | {"t.csv": "text\n" + "row\n" * 9000},
        {},
        "t.csv lies among",
    ),
    "persian": ({"news.fa": "سلام", "p.fa": ">p\nMK\nTA"}, {}, ["MKTA", "سلام"]),
    "token ids": ({"train.bin": struct.pack("<500H", *range(100, 50100, 100))}, {}, "token ids"),
}
PACKINGS = {
    "folder": None,
    "a.tgz": lambda files: gzip.compress(tar({f"./top/{name}": c for name, c in files.items()})),
    "a.ZIP": lambda files: zipped(files | {"__MACOSX/._a": "x"}),
    "nested.zip": lambda files: zipped({"inner.tar": tar(files)}),
}


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("case", FOLDERS)
def test_a_folder_gives_its_text_and_so_does_its_archive(project, case, packing):
    files, keys, outcome = FOLDERS[case]
    if pack := PACKINGS[packing]:
        project.write(packing, pack(files))
    for name, content in files.items():
        project.write(f"folder/{name}", content)
    if isinstance(outcome, list):
        assert sorted(read(project.folder / packing, **keys)) == outcome
    else:
        with pytest.raises(ToksmithError, match=outcome):
            read(project.folder / packing, **keys)


@pytest.mark.parametrize("path", ["hub", "hub.zip"])
def test_all_that_is_left_out_is_listed(here, path):
    here.write("hub.zip", zipped(HUB))
    for name, content in HUB.items():
        here.write(f"hub/{name}", content)
    here.run(simple(path, vocab_size=258) | {"holdout": 0})
    reasons = {row["path"][len(path) + 1 :]: row["reason"] for row in here.table("skipped.csv")}
    assert len(reasons) == len(HUB) - 1 and reasons["load.py"] == "metadata"
    assert reasons["data/validation-00000-of-00001.parquet"] == "in another split"


@pytest.mark.parametrize("path", ["hub", "hub.tar"])
def test_each_language_of_a_download_is_a_corpus(here, path):
    files = {
        f"{lang}/{s}-0.parquet": rows(f"{lang} {s}")
        for lang in ("de", "en")
        for s in ("train", "test")
    }
    files["README.md"] = CARD.format("")
    here.write("hub.tar", tar(files))
    for name, content in files.items():
        here.write(f"hub/{name}", content)
    mix = {"all": {"proportions": {"main": 1, "de": 2}}}
    here.run(simple({"path": path, "each": True}) | {"holdout": 0, "datasets": mix}, TO_SHARDS)
    assert sorted(here.documents()) == ["de train", "de train", "en train"]


@pytest.mark.parametrize("archive_name", ["books.zip", "books.tar.gz"])
@pytest.mark.parametrize(
    ("siblings", "expected"),
    [
        ({"a.txt": "a", "b.txt": "b", "c.txt": "c"}, "abc"),
        ({"books/a.txt": "a", "books/b.txt": "b", "books/c.txt": "c"}, "abc"),
        ({"a.txt": "x"}, "abcx"),
        ({"a.txt": "x", "b.txt": "y", "c.txt": "z"}, "abcxyz"),
        ({"a.txt": "a", "b.txt": "b"}, None),
    ],
)
def test_archive_is_dropped_only_if_every_member_has_a_copy(
    project, archive_name, siblings, expected
):
    members = {f"{name}.txt": name for name in "abc"}
    content = zipped(members) if archive_name.endswith("zip") else gzip.compress(tar(members))
    for name, sibling in (siblings | {archive_name: content}).items():
        project.write(f"in/{name}", sibling)
    if expected:
        assert "".join(sorted(read(project.folder / "in"))) == expected
    else:
        with pytest.raises(ToksmithError, match=rf"{archive_name}.*c\.txt has none"):
            read(project.folder / "in")


def test_members_are_never_written_under_their_names(project):
    path = project.write("in/a.tar.gz", gzip.compress(tar({"../a.txt": "a", "/b.txt": "b"})))
    assert read(path) == ["a", "b"]
    assert [found.name for found in project.folder.rglob("*.*")] == ["a.tar.gz"]


TWO = {"a.txt": "a" * 600, "b.txt": "b" * 600}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tar", tar(TWO)[:1536]),
        ("a.tar", tar(TWO)[:2200]),
        ("a.tar", tar(TWO).replace(b"b.txt", b"c.txt")),
        ("a.tar", tar(TWO) * 2),
        ("a.tar.gz", gzip.compress(tar(TWO))[:-20]),
        ("a.zip", zipped(TWO)[:-20]),
        ("a.zip", zipped(TWO)[:36] + b"\xff\xff" + zipped(TWO)[38:]),
    ],
    ids=range(7),
)
def test_a_damaged_archive_stops_the_run_or_is_counted(project, name, content):
    with pytest.raises(ToksmithError, match=f"{name}.*truncated or not"):
        read(project.write(name, content))
    (source,) = sources(project.folder / name, on_error="skip")
    list(documents([source]))
    assert [tally.bytes > 0 for tally in source.findings.skipped.values()] == [True]


@pytest.mark.parametrize("damage", ["cut after packing", "cut before packing"])
@pytest.mark.parametrize(("name", "pack"), [("a.tar.gz", tar), ("a.zip.gz", zipped)])
def test_an_archive_that_gave_no_text_is_counted_whole(project, name, pack, damage):
    archive = pack({"a.txt": "\n".join(sentences(20_000))})
    if damage == "cut after packing":
        content = gzip.compress(archive, 1)[:-20]
    else:
        content = gzip.compress(archive[:-20_000], 1)
    parts = sources(project.write(name, content), on_error="skip")
    assert not list(documents(parts))
    assert list(skipped_in(parts).values()) == [len(content)]


def test_a_zipped_table_that_gave_no_text_is_counted_whole(project):
    cut = rows("a")[:-20]
    parts = sources(project.write("a.zip", zipped({"a.parquet": cut})), on_error="skip")
    assert not list(documents(parts))
    assert skipped_in(parts) == {"truncated or not parquet": len(cut)}


@pytest.mark.parametrize("suffix", ["", ".gz"])
@pytest.mark.parametrize("limit", [("_GLANCE_MEMBERS", 100), ("_GLANCE_BYTES", 4 << 20)])
def test_a_glance_at_an_archive_tells_the_share_that_it_read(project, monkeypatch, suffix, limit):
    monkeypatch.setattr(archives, *limit)
    monkeypatch.setattr(inspection, "_SECONDS", 60)
    archive = tar({f"{n:03}.txt": random.Random(n).randbytes(7800).hex() for n in range(600)})
    path = project.write("a.tar" + suffix, gzip.compress(archive, 1) if suffix else archive)
    found = inspection.inspect("c", Corpus(path=str(path)))
    assert found.share_read == pytest.approx(found.description.contents.documents / 600, rel=0.3)


def test_a_glance_that_ends_within_a_member_tells_the_share_that_it_read(project, monkeypatch):
    monkeypatch.setattr(inspection, "_SECONDS", 0)
    path = project.write("a.tar.gz", gzip.compress(tar({"a.jsonl": jsonl(["a" * 999] * 12_000)})))
    found = inspection.inspect("c", Corpus(path=str(path)))
    assert found.share_read == pytest.approx(found.description.contents.documents / 12_000, rel=0.1)


def test_a_glance_counts_what_it_left_unread_in_an_inner_archive(project, monkeypatch):
    monkeypatch.setattr(archives, "_GLANCE_MEMBERS", 100)
    monkeypatch.setattr(inspection, "_SECONDS", 60)
    path = project.write("a.zip", zipped({"a.tar": tar({f"{n:03}.txt": "a" for n in range(400)})}))
    assert inspection.inspect("c", Corpus(path=str(path))).share_read == pytest.approx(
        0.25, rel=0.1
    )


def test_a_glance_counts_a_zipped_table_that_it_passed_over(project, monkeypatch):
    table = rows("a")
    monkeypatch.setattr(archives, "_GLANCE_BYTES", len(table))
    monkeypatch.setattr(inspection, "_SECONDS", 60)
    path = project.write("a.zip", zipped({"a.parquet": table, "b.parquet": rows("bb")}))
    assert inspection.inspect("c", Corpus(path=str(path))).share_read == pytest.approx(0.5, rel=0.1)


def nested(depth):
    return zipped({"a.zip": nested(depth - 1)} if depth > 1 else {"a.txt": "a"})


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.zip", lambda: nested(4), "lies within 3 other archives"),
        ("a.tar", lambda: tar({str(n): "" for n in range(101)}), "has over 100 members"),
        ("a.zip", lambda: zipped({"a.txt": "a" * 10**7}), "expands to over 500 times"),
        ("a.tgz", lambda: gzip.compress(tar({"a": "a" * 10**7})), "expands to over 500 times"),
    ],
)
def test_an_archive_past_a_limit_is_refused(project, monkeypatch, name, content, message):
    monkeypatch.setattr(archives, "MOST_MEMBERS", 100)
    monkeypatch.setattr(archives, "ALWAYS_ALLOWED", 10**6)
    assert read(project.write("deep.zip", nested(3))) == ["a"]
    with pytest.raises(ToksmithError, match=message):
        read(project.write(name, content()), on_error="skip")
