"""Toksmith replaces or removes only a file that it wrote and that is unedited."""

import json
import re
import shutil

import pyarrow as pa
import pytest

import toksmith
from support.project import simple
from support.texts import sentences
from toksmith import ToksmithError
from toksmith.runtime.results import Results


@pytest.fixture(autouse=True)
def data(here):
    here.write("data/a.bin", sentences(300))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    "name",
    ["tokenizers/t/tokenizer_config.json", "tokenizers/t/merges.txt", "config.yaml", "run.json"],
)
def test_an_edited_result_stops_every_run_until_it_is_moved(here, name):
    here.run(simple())
    edited = here.write(f"results/{name}", "mine")
    for config in (simple(vocab_size=310), simple()):
        with pytest.raises(ToksmithError, match=f"^results/{name} was edited"):
            here.run(config)
    assert edited.read_text() == "mine"
    edited.rename("kept")
    here.run(simple())
    assert edited.read_text() != "mine"


def test_a_users_own_files_outlive_the_results_beside_them(here):
    here.run(simple())
    names = ["tokenizers/t/special_tokens_map.json", "tokenizers/t/notes", "datasets/all/x.arrow"]
    mine = [here.write(f"results/{name}", "mine") for name in [*names, "logs/train/mine.log"]]
    here.run(simple(vocab_size=310))
    here.run(simple() | {"tokenizers": {"u": {"vocab_size": 300}}, "datasets": {"d": {}}})
    here.toksmith("clean")
    assert [path.read_text() for path in mine] == ["mine"] * 4
    assert sorted(contents(here.tokenizer("t"))) == ["notes", "special_tokens_map.json"]


@pytest.mark.parametrize(
    "name",
    [
        *("run.json", "metrics.csv", "logs/train/t.log", "heldout/main.arrow"),
        *("tokenizers/t/tokenizer.json", "tokenizers/t/vocab.json", "datasets/all/manifest.json"),
    ],
)
def test_someone_elses_file_in_the_way_is_named_and_kept(here, name):
    theirs = here.write(f"results/{name}", "theirs")
    for _ in range(2):
        with pytest.raises(ToksmithError, match=f"^results/{name} is there already"):
            here.run(simple())
    assert theirs.read_text() == "theirs"


@pytest.mark.slow
def test_a_file_that_is_edited_while_the_run_is_live_survives_snakemake(here):
    here.snakemake(simple())
    config = here.tokenizer("t") / "tokenizer_config.json"
    here.write(  # The step stands in for a user at an editor. It runs before the export.
        "steps.py",
        f"import os\nos.system('echo mine >{config}')\nclass Step:\n"
        "    def pre_tokenize(self, text): pass",
    )
    output = here.snakemake(simple(pre_tokenizer="steps.py:Step"), ok=False).stderr
    assert re.match(
        "Error in export t: .*tokenizer_config.json was edited", output.splitlines()[-1]
    )
    assert config.read_text() == "mine\n"


def test_a_ledger_cannot_name_a_file_outside_its_folder(here):
    here.run(simple())
    outside = here.write("outside", "mine")
    Results(here.results).note({"../outside": ["any"], str(outside): ["any"]})
    here.run(simple())
    assert outside.exists()


def test_encode_keeps_its_input_and_all_that_it_did_not_write(here):
    here.run(simple())
    table = pa.table({"text": ["some text"]})
    with pa.ipc.new_file("a.arrow", table.schema) as file:
        file.write(table)

    def encode(source, out, **how):
        return here.toksmith("encode", here.tokenizer("t"), source, "--out", out, **how).output

    assert "a.arrow is read, and --out would replace it" in encode("a.arrow", "./a.arrow", ok=False)
    assert "a.arrow is there already" in encode("data", "a.arrow", ok=False)
    assert pa.ipc.open_file("a.arrow").read_all() == table
    encode("a.arrow", "out/b")
    encode("data", "out/b")
    assert sorted(contents(here.folder / "out")) == ["b.ids", "b.manifest.json", "b.offsets"]
    here.write("out/b.offsets", "mine")
    assert "b.offsets was edited" in encode("a.arrow", "out/b", ok=False)


def test_train_replaces_only_its_own_unedited_tokenizer(here):
    def train(*options, **how):
        return here.toksmith("train", "data", "--out=out", *options, **how).output

    out = here.folder / "out"
    train("--vocab-size=300")
    here.write("out/README.md", "mine")
    train("--vocab-size=310", "--preset=bert-wordpiece")
    assert sorted(contents(out)) == [
        "README.md",
        "manifest.json",
        "tokenizer.gguf",
        "tokenizer.json",
        "tokenizer_config.json",
    ]
    manifest = json.loads((out / "manifest.json").read_text()) | {"notes": ["mine"]}
    for name in ("tokenizer_config.json", "special_tokens_map.json", "manifest.json"):
        before = contents(out)
        here.write(f"out/{name}", json.dumps(manifest))
        edited = contents(out)
        assert f"out/{name} " in train("--vocab-size=320", ok=False) and contents(out) == edited
        shutil.rmtree(out)
        for file, content in before.items():
            here.write(f"out/{file}", content)


@pytest.mark.parametrize("name", ["manifest.json", "tokenizer.json", "spiece.model", "vocab.json"])
def test_save_refuses_a_folder_with_another_tokenizers_file(here, name):
    here.run(simple())
    tokenizer = toksmith.load(here.tokenizer("t"))
    here.write(f"out/{name}", "{}")
    with pytest.raises(ToksmithError, match=f"out/{name} is there already"):
        tokenizer.save("out")
    assert contents(here.folder / "out") == {name: b"{}"}


def test_save_may_repeat_itself_but_not_replace_another_of_ours(here):
    here.run(simple(vocab_size=[300, 310]))
    first, second = (toksmith.load(here.tokenizer(f"t-{size}")) for size in (300, 310))
    here.write("out/model.safetensors", "weights")
    first.save("out")
    first.save("out")
    with pytest.raises(ToksmithError, match="is there already"):
        second.save("out")
    assert toksmith.load("out").matches(first.identity)
