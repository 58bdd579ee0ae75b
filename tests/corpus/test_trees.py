import os

import pytest

import toksmith
from support.project import TO_SHARDS, simple
from support.texts import sentences
from toksmith.errors import ToksmithError


def test_a_source_tree_with_everything_in_it(here):
    texts = sentences(6, words=60)
    names = [
        "a b.py",
        "{x}.py",
        "it's.py",
        os.fsdecode(b"caf\xe9.py"),
        "deep/er/c.py",
        "package.json",
    ]
    for name, text in zip(names, texts, strict=True):
        here.write(name, text)
    here.write(".git/config", "no")
    here.write("build/out.py", "no")
    here.write("logo.png", b"\x89PNG\0\0")
    here.write("old.py", b"caf\xe9")
    (here.folder / "deep/loop").symlink_to(here.folder)
    (here.folder / "twice.py").symlink_to("a b.py")
    (here.folder / "broken.py").symlink_to("nowhere")
    config = simple({"path": ".", "exclude": "build"}) | {"holdout": 0}
    here.run(config)
    assert sorted(here.documents()) == sorted(texts)
    skipped = {(row["path"], row["reason"]) for row in here.table("skipped.csv")}
    assert skipped >= {
        ("./.git", "version control"),
        ("./build", "excluded"),
        ("./logo.png", "binary"),
        ("./old.py", "not UTF-8"),
        ("./deep/loop", "reached twice"),
        ("./twice.py", "reached twice"),
        ("./broken.py", "not a regular file"),
        ("./results", "Toksmith's own"),
    }
    assert here.run(config) == []


@pytest.mark.parametrize(
    ("corpus", "expected"),
    [
        ("d/*.py", "a"),
        ("d/**/*.py", "abc"),
        ("d/*/b.py", "b"),
        ("d/[x]", "c"),
        ("d/*.{py,md}", "am"),
        ("d/{s/b,a}.py", "ab"),
        ({"path": "d", "exclude": "{a,b}.{py,lock}"}, "cm"),
        ({"path": "d", "exclude": "./[!a]*"}, "a"),
        (["d/s", "d"], "abcm"),
        ({"path": "d", "include": "*.py", "exclude": "s/*"}, "ac"),
        ({"path": "d", "include": ["s", "*.md"]}, "bm"),
    ],
)
def test_globs(here, corpus, expected):
    for name in ("a.py", "s/b.py", "[x]/c.py", "m.md"):
        here.write(f"d/{name}", os.path.basename(name)[0])
    here.run(simple(corpus) | {"holdout": 0}, TO_SHARDS)
    assert "".join(sorted(here.documents())) == expected


def test_commands_also_refuse_a_directory_that_is_partly_unreadable(here):
    here.write("data/a.txt", "x" * 98)
    here.write("data/b.txt", b"\xe9" * 2)
    toksmith.train(sentences(50), vocab_size=260).save("tokenizer")
    for command in (["inspect", "data"], ["encode", "tokenizer", "data", "--out=ids"]):
        assert "data/b.txt. Set its `encoding`" in here.toksmith(*command, ok=False).stderr
        here.toksmith(*command, "--on-error=skip")


def test_a_glob_that_can_match_nothing_is_refused(here):
    here.write("d/a.py", "a")
    with pytest.raises(ToksmithError, match=r"corpora.main: the glob \[z-a\] can match nothing"):
        here.run(simple({"path": "d", "exclude": "[z-a]"}))


def test_one_entry_expands_to_a_corpus_for_each_child(here):
    here.write("langs/de.jsonl", '{"text": "eins"}')
    here.write("langs/fr/a.txt", "un")
    config = simple({"path": "langs", "each": True}) | {"holdout": 0}
    here.run(config | {"datasets": {"all": {"proportions": {"main": 1, "fr": 2}}}}, TO_SHARDS)
    assert here.documents() == ["eins", "un", "un"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "corpora.main: data is not a file or folder"),
        ({"data/a.txt": ""}, "Corpus main is empty"),
        (
            {"data/a.py": "x" * 98, "data/b.py": b"\xe9" * 2},
            "2.0% of corpus main is not UTF-8, such as data/b.py.*`encoding`",
        ),
        ({"data/a.py": "x" * 98, "data/b.ipynb": "{,"}, "2.0% .* not a notebook, such as data/b"),
    ],
)
def test_corpora_with_no_usable_text(here, files, message):
    for name, content in files.items():
        here.write(name, content)
    with pytest.raises(ToksmithError, match=message):
        here.run(simple())
