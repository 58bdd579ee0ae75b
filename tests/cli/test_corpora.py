"""What the commands tell of a corpus, and the keys that they take for one."""

import bz2

import numpy as np
import yaml

import toksmith
from support.project import simple
from support.reading import jsonl, lines_of, parquet, table, tar
from support.texts import sentences
from toksmith.cli.corpus_options import _OPTIONS
from toksmith.corpus.settings import Corpus


def test_the_summary_says_what_was_read(project):
    lines = sentences(3000)
    project.write("web/train.jsonl", jsonl(["\x1b[2JFirst", *lines[:99], ""]))
    project.write("web/test.jsonl", jsonl(lines[:9]))
    project.write("lines.txt", "\n".join(lines))
    project.write("stories.txt", "<end>".join(lines[:50]))
    config = simple(special_tokens=["<end>"])
    config["corpora"] = {"web": "web", "lines": "lines.txt", "stories": "stories.txt"}
    said = project.snakemake(config).stdout
    assert "web: jsonl (field text), 100 documents, 7." in said and "'\\x1b[2JFirst'" in said
    assert "left out  1 in another split (1" in said and ", 1 empty\n" in said
    assert (
        "lines is 2" in said
        and " in 1 document, since a text file is one. Set `format: lines`" in said
    )
    assert "stories often holds <end>" in said and "`separator: '<end>'`" in said
    assert [(row["corpus"], row["documents"]) for row in project.table("corpora.csv")] == [
        *(("lines", "1"), ("stories", "1"), ("web", "100"))
    ]
    resolved = yaml.safe_load((project.results / "config.yaml").read_text())
    assert [keys["field"] for keys in resolved["corpora"].values()] == ["text", None, None]


def test_inspect_and_init(project):
    records = [{"body": text, "meta": {"lang": "en"}, "n": 1} for text in sentences(300)]
    project.write("hub/train-0.parquet", parquet(records))
    project.write("hub/test-0.parquet", parquet(records))
    project.write("tasks.jsonl", lines_of([{"question": "Why?", "answer": "So."}]))
    said = project.toksmith("inspect", "hub", "--group-by", "meta.lang").stdout
    for part in (
        "parquet (field body)",
        "300 documents",
        "corpora   en",
        "meta.lang 'en'",
        "n (integer)",
    ):
        assert part in said
    asked = project.toksmith("inspect", "tasks.jsonl", ok=False)
    assert "question 'Why?'" in asked.stdout and "Set `field`" in asked.stderr

    assert "Set `field`" in project.toksmith("init", "hub", "tasks.jsonl").stdout
    text = (project.folder / "config/config.yaml").read_text()
    assert yaml.safe_load(text)["corpora"]["hub"] == {
        "path": "hub",
        "field": "body",
        "split": "train",
    }
    project.write("config/config.yaml", text.replace('# field: "answer"', 'field: "answer"'))
    assert "starts    'So.'" in project.toksmith("inspect", "config/config.yaml").stdout
    assert not project.results.exists() and not (project.folder / ".toksmith").exists()


def test_inspect_reads_only_the_start_of_a_large_corpus(project):
    block = jsonl(sentences(20_000)).encode()
    with open(project.write("large.jsonl.bz2", bz2.compress(block) * 400), "ab") as file:
        file.truncate(10**11)  # Reading that far would be an error.
    project.write("large.tar", tar({"a.jsonl": block * 10}))
    said = project.toksmith(
        "inspect", "large.jsonl.bz2", "--where", "id < 0", "--on-error", "skip"
    ).stdout
    assert "100 GB" in said and "failing `where`" in said
    assert "jsonl (field text)" in project.toksmith("inspect", "large.tar").stdout


def test_train_and_encode_take_a_corpus_from_standard_input(project):
    texts = sentences(300)
    piped = table([(n % 2, text) for n, text in enumerate(texts)], delimiter="\t")
    keys = ["--format", "tsv", "--header", "false", "--field", 2, "--where", "1 in [1]"]
    done = project.toksmith("train", "-", "--out", "t", "--vocab-size", 300, *keys, input=piped)
    assert "stdin: tsv (field 2), 150 documents" in done.stdout
    project.toksmith("encode", "t", "-", "--out", "ids", *keys, input=piped)
    expected = [
        n for ids in toksmith.load(project.folder / "t").batch_encode(texts[1::2]) for n in ids
    ]
    assert np.fromfile(project.folder / "ids.ids", np.uint16).tolist() == expected
    assert not list(project.folder.rglob("stdin"))


def test_every_key_of_a_corpus_is_an_option():
    assert {"path", *_OPTIONS} == set(Corpus.model_fields)
