import ast
import os
import shutil
import time

import msgspec
import pytest

from support.project import Project, simple
from support.texts import sentences
from toksmith.cli.options import age
from toksmith.errors import ToksmithError
from toksmith.export.formats import EXPORTS
from toksmith.libraries import versions_of
from toksmith.store.artifacts import StoredFile, origin_of
from toksmith.store.code import CodeVersion, code_of, imports_in
from toksmith.store.digests import digest_file, write_sealed
from toksmith.store.gc import collect
from toksmith.store.pins import Pin, pinned
from toksmith.store.store import ENTRY_FILE, LAST_USED, Origin, Store


def origin(name):
    return Origin(1, "test", "", {}, {"name": name}, {})


def put(store, name, days_old=0, text=None, replace=False):
    def fill(folder):
        (folder / "f").write_text(text or name)

    entry = store.build(origin(name), fill, replace=replace)
    if days_old:
        os.utime(store.path(entry.key) / LAST_USED, (0, time.time() - days_old * 86_400))
    return entry


def collected(store, older_than=None, max_size=None, dry_run=False):
    spared = pinned(store, forget_missing=False)
    found = collect(store, spared, older_than=older_than, max_size=max_size, dry_run=dry_run)
    return [garbage.path.name for garbage in found]


@pytest.mark.parametrize(
    ("file", "content"),
    [("f", "b"), ("f", ""), (ENTRY_FILE, "{"), (ENTRY_FILE, '{"outputs": {}}'), (ENTRY_FILE, None)],
)
def test_a_damaged_entry_counts_as_absent(tmp_path, file, content):
    store = Store(tmp_path)
    entry = put(store, "a")
    assert store.find(origin("a")) == entry
    path = store.path(entry.key) / file
    assert not path.stat().st_mode & 0o222
    edited = path.read_text().replace('"facts": null', '"facts": 5')
    path.unlink()
    path.write_text(edited if content is None else content)
    assert store.find(origin("a")) is None
    assert put(store, "a") == entry == store.find(origin("a"))


def test_damage_found_by_a_reader_is_set_aside(tmp_path):
    store = Store(tmp_path)
    entry = put(store, "a")
    file = StoredFile(entry.outputs["f"], str(tmp_path), entry.key, "f")
    file.checked().unlink()
    with pytest.raises(ToksmithError, match="Run again"):
        file.checked()
    assert store.all_keys() == []


def test_the_loser_of_a_race_takes_the_winners_entry_unless_it_was_forced(tmp_path):
    store = Store(tmp_path)
    first = put(store, "a")
    assert put(store, "a", text="later") == first and not list(tmp_path.glob("drafts/*"))
    assert put(store, "a", text="forced", replace=True) == store.find(origin("a")) != first


def test_every_field_of_a_request_enters_its_key_and_an_input_only_by_its_digest():
    class Inner(msgspec.Struct):
        file: StoredFile
        weight: int

    class Request(msgspec.Struct):
        size: int
        nested: dict[str, list[Inner]]

    request = Request(3, {"a": [Inner(StoredFile("digest", "store", "key", "name"), 2)]})
    found = origin_of(request, "test", CodeVersion("", {}))
    assert found.settings == {"size": 3}
    assert found.inputs == {"nested": {"a": [{"file": "digest", "weight": 2}]}}


def test_a_stages_code_follows_its_imports():
    export = code_of("toksmith.stages.export", *EXPORTS.values())
    train = code_of("toksmith.stages.train")
    assert {"tiktoken", "tokenizers", "sentencepiece"} <= export.version().libraries.keys()
    assert "numba" in train.libraries and "tiktoken" not in train.libraries
    assert "kernels/pairs.py" in train.files
    assert not any(file.startswith(("corpus/", "runtime/", "report/")) for file in train.files)
    assert "report/web/start.js" in code_of("toksmith.stages.report").files


def test_imports_are_found_however_they_are_written():
    source = """
import regex  # comment
import a.b as c, d
from e import (f,
    g)
try: import h
except ImportError: pass
if TYPE_CHECKING:
    import only_a_type
def later():
    "import in_a_string"
    if True: from i.j import k
"""
    expected = ["regex", "a.b", "d", "e", "e.f", "e.g", "h", "i.j", "i.j.k"]
    assert list(imports_in(ast.parse(source))) == expected
    assert list(versions_of(["yaml", "huggingface_hub", "os", "absent"])) == [
        "huggingface_hub",
        "pyyaml",
    ]


def test_gc_by_age_and_size_spares_results_running_jobs_and_strangers(here):
    here.write("data/a.bin", sentences(200))
    here.run(simple())
    store = Store(".toksmith/store")
    in_results = set(store.all_keys())
    for key in in_results:
        os.utime(store.path(key) / LAST_USED, (0, 0))
    old, recent = (put(store, name, days).key for name, days in (("old", 40), ("recent", 1)))
    strangers = [
        here.write(f".toksmith/store/{name}", "mine")
        for name in ("notes", "drafts/notes", f"entries/{old[:2]}/{old}/notes")
    ]
    assert collected(store, older_than=0, dry_run=True) == [old, recent]
    assert collected(store, older_than=30 * 86_400) == [old]
    running = Pin(store, here.folder / "other")
    in_use = put(store, "in use").key
    time.sleep(0.05)
    assert collected(store, max_size=0) == [recent]
    running.close(set())
    assert collected(store, max_size=0) == [in_use]
    assert all(path.exists() for path in strangers) and not any(
        map(store.damaged_files, in_results)
    )


@pytest.mark.parametrize("content", ["{", "[]", None])
def test_gc_removes_an_entry_whose_metadata_is_corrupt(tmp_path, content):
    store = Store(tmp_path)
    key = put(store, "a", days_old=40).key
    (store.path(key) / ENTRY_FILE).unlink()
    if content:
        (store.path(key) / ENTRY_FILE).write_text(content)
    assert collected(store, older_than=30 * 86_400) == [key] and store.all_keys() == []


def test_entry_cannot_name_a_file_outside_itself(tmp_path):
    store, outside = Store(tmp_path / "store"), tmp_path / "outside"
    outside.write_text("user data")
    entry = put(store, "a", days_old=40)
    forged = msgspec.structs.replace(entry, outputs={str(outside): digest_file(outside)})
    write_sealed(store.path(entry.key) / ENTRY_FILE, forged)
    assert collected(store, max_size=0) == [entry.key] and outside.exists()


def test_gc_stops_once_the_store_is_small_enough(tmp_path):
    store = Store(tmp_path)
    keys = [
        put(store, name, days, "x" * 10_000).key
        for name, days in zip("abc", (3, 2, 1), strict=True)
    ]
    assert collected(store, max_size=25_000) == keys[:1]


@pytest.mark.parametrize("how", ["mv", "cp and rm", "mv, with a shared store", "mv results"])
def test_gc_spares_what_moved_results_use_and_frees_what_deleted_ones_did(
    tmp_path, monkeypatch, how
):
    before = Project(tmp_path / "before")
    monkeypatch.chdir(before.folder)
    before.write("data/a.bin", sentences(200))
    store = str(tmp_path / "store") if "shared" in how else ".toksmith/store"
    before.run(simple() | {"store": store})
    documents, after = before.documents(), Project(tmp_path / "deeper/after")
    if how == "mv results":
        after = Project(before.folder)
        after.results = before.results.rename(before.folder / "first")
        before.write("data/a.bin", sentences(300, seed=1))
        before.run(simple())
    elif how == "cp and rm":
        shutil.copytree(before.folder, after.folder, symlinks=True, dirs_exist_ok=True)
        shutil.rmtree(before.folder)
    else:
        before.folder.rename(after.folder)
    time.sleep(0.05)
    assert collected(Store(after.folder / store), max_size=0) == []
    assert after.documents() == documents
    shutil.rmtree(after.results)
    assert collected(Store(after.folder / store), max_size=0)


def test_gc_asks_where_it_cannot_tell_a_move_from_a_deletion(here, monkeypatch):
    monkeypatch.setattr(os, "link", lambda *_: os.close(-1))  # As from one disk to another.
    here.write("data/a.bin", sentences(200))
    here.run(simple())
    here.results.rename("moved")
    asked = here.toksmith("gc", "--max-size", "0").stdout
    assert "add --forget-missing" in asked and "Freed 0 bytes" in asked
    here.toksmith("gc", "--max-size", "0", "--forget-missing")
    assert Store(".toksmith/store").all_keys() == []


def test_ages_are_read_as_meant_or_refused():
    assert list(map(age, ("90min", "12h", "1.5 days", "2W"))) == [5400, 43_200, 129_600, 1_209_600]
    for text in ("6months", "6m", "6M", "30", "1,5d", "1d 2h", "soon"):
        with pytest.raises(ValueError, match="write it like"):
            age(text)
