"""A result stays, pinned, until its successor is finished or `toksmith clean` removes it."""

import os
import re
import shutil
import time
from pathlib import Path

import pytest
import yaml

import toksmith
from support.project import TO_SHARDS, simple
from support.reading import jsonl
from support.texts import sentences
from toksmith import ToksmithError
from toksmith.runtime.replacement import describe_replacements
from toksmith.runtime.workspace import Workspace
from toksmith.store.gc import collect
from toksmith.store.pins import pinned
from toksmith.store.store import LAST_USED, Store

DAY = 86_400
FIRST_CONFIG = simple() | {"encode": {"ids": {"tokenizer": "t", "validation": 0.1}}}
SECOND_CONFIG = {
    "corpora": {"other": "other"},
    "datasets": {"second": {}},
    "tokenizers": {"u": {"vocab_size": 300}},
}
FIRST_RESULTS = ("datasets/all", "encoded/ids", "tokenizers/t")


@pytest.fixture(autouse=True)
def corpora(here):
    here.write("data/a.jsonl", jsonl(sentences(300)))
    here.write("other/a.jsonl", jsonl(sentences(300, script="greek")))


def read_results(project, *directories):
    paths = (path for name in directories or ["."] for path in (project.results / name).rglob("*"))
    return {
        path: path.read_bytes()
        for path in paths
        if not path.is_dir() and not {".toksmith", "logs", "run.json"} & set(path.parts)
    }


def run_gc(store_path=".toksmith/store", *, older_than=None):
    """Return the removed keys. By default, remove every entry that is not pinned."""
    time.sleep(0.05)
    store, max_size = Store(store_path), None if older_than else 0
    pins = pinned(store, forget_missing=False)
    garbage = collect(store, pins, older_than=older_than, max_size=max_size, dry_run=False)
    return {item.path.name for item in garbage}


def age_store(days):
    for path in Path(".toksmith/store").glob(f"entries/*/*/{LAST_USED}"):
        os.utime(path, (0, path.stat().st_mtime - days * DAY))


def list_replacements(project):
    return list(describe_replacements(Workspace.of_results("results"), project.results))


def test_failed_run_removes_and_unpins_nothing(here):
    here.snakemake(FIRST_CONFIG)
    results, keys = read_results(here), set(Store(".toksmith/store").all_keys())
    here.write("data/a.jsonl", jsonl(sentences(300)) + '{"text": "trunc')
    process = here.snakemake(FIRST_CONFIG, ok=False)
    assert re.search(
        "earlier run.*: datasets/all, encoded/ids, heldout, report.html.*, tokenizers/t",
        process.stdout,
    )
    assert "data/a.jsonl (line 301" in process.stderr.splitlines()[-1]
    assert not run_gc() & keys and read_results(here) == results


def test_second_failure_keeps_the_intermediate_entries_of_the_first(here):
    with pytest.raises(ToksmithError, match="vocab_size"):
        here.run(simple(vocab_size=99_999))
    keys = pinned(Store(".toksmith/store"), forget_missing=False).keys
    here.write("data/a.jsonl", "{")
    with pytest.raises(ToksmithError, match=r"a\.jsonl"):
        here.run(simple())
    assert keys and not run_gc() & keys


def test_unnamed_results_stay_pinned_until_clean(here):
    here.run(FIRST_CONFIG)
    results = read_results(here, *FIRST_RESULTS)
    output = here.snakemake(SECOND_CONFIG).stdout
    assert f"{', '.join(FIRST_RESULTS)}. `toksmith clean`" in output.splitlines()[-1]
    assert run_gc() == set() and read_results(here, *FIRST_RESULTS) == results

    listed = here.toksmith("clean", "--dry-run").stdout.splitlines()
    assert listed == [f"Would remove results/{name}" for name in FIRST_RESULTS]
    assert read_results(here, *FIRST_RESULTS) == results
    age_store(40)
    here.toksmith("clean")
    assert not any((here.results / name).exists() for name in FIRST_RESULTS)
    assert run_gc(older_than=30 * DAY) == set() and run_gc()
    assert here.run(SECOND_CONFIG) == [] and "are whole" in here.toksmith("verify").stdout


def test_clean_takes_a_config_and_keeps_edited_results_and_foreign_files(here):
    here.run(FIRST_CONFIG)
    here.write("second.yaml", yaml.safe_dump(SECOND_CONFIG))
    assert "names every result" in here.toksmith("clean").stdout
    here.write("results/tokenizers/t/merges.txt", "edited")
    here.write("results/encoded/ids/notes.txt", "notes")
    tokenizer_files = here.tokenizer_files()
    assert "t/merges.txt was edited" in here.toksmith("clean", "second.yaml", ok=False).stderr
    assert here.tokenizer_files() == tokenizer_files and not (here.results / "datasets").exists()
    assert os.listdir(here.results / "encoded/ids") == ["notes.txt"]


@pytest.mark.parametrize("change", ["another store", "earlier release", "moved directory"])
def test_unnamed_dataset_keeps_its_shards(here, change):
    here.run(FIRST_CONFIG, TO_SHARDS)
    documents, config = here.documents(), SECOND_CONFIG
    if change == "another store":
        config = config | {"store": "second-store"}
    elif change == "earlier release":
        (here.results / ".toksmith/retention.json").unlink()
        shutil.rmtree(".toksmith/work")
    else:
        here.results, config = here.results.rename("moved"), config | {"results": "moved"}
    here.run(config, TO_SHARDS)
    run_gc()
    assert here.documents() == documents != []


def test_removing_validation_removes_its_shards(here):
    here.run(FIRST_CONFIG)
    here.run(simple() | {"encode": {"ids": {"tokenizer": "t"}}})
    assert not (here.results / "encoded/ids/validation").exists()


def test_replaced_tokenizer_is_reported_and_archived_for_the_full_age(here):
    here.run(simple())
    identity = toksmith.load(here.tokenizer("t")).identity
    age_store(40)
    here.run(simple(vocab_size=310))
    cause, location = list_replacements(here)
    assert cause.endswith("different ids: tokenizers.t.vocab_size changed from 300 to 310.")
    age_store(29)
    assert run_gc(older_than=30 * DAY) == set()
    archive_path = Path(location.split()[-1])
    assert toksmith.load(archive_path).matches(identity)
    age_store(2)
    assert archive_path.name in run_gc(older_than=30 * DAY)

    here.run(simple(vocab_size=310, max_length=64))
    assert list_replacements(here) == []
    shutil.rmtree(".toksmith")
    here.run(simple())
    assert toksmith.load(list_replacements(here)[1].split()[-1]).vocab_size == 310


def test_demo_does_not_overwrite_another_config(here):
    here.run(simple())
    before = here.snapshot()
    assert "toksmith run my.yaml" in here.toksmith("run", ok=False).stderr
    assert here.snapshot() == before
