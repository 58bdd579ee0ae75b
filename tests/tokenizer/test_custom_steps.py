import json
import pickle
import re
import shutil

import msgspec
import pytest
import tokenizers

import toksmith
from support.project import simple
from support.texts import source_code
from toksmith import ToksmithError
from toksmith.store.digests import digest_file, write_sealed
from toksmith.store.store import Store

STEPS = """
class Underscores:
    def pre_tokenize(self, text):
        text.split(lambda _, part: part.split({}, "isolated"))

class Shout:
    def decode(self, tokens):
        return "".join(tokens).upper()

class Plain:
    def decode(self, tokens):
        return "".join(tokens)

class Broken:
    def pre_tokenize(self, text):
        raise KeyError("oops")
"""
CONFIG = simple(pre_tokenizer="steps.py:Underscores", vocab_size=600)


@pytest.fixture(autouse=True)
def data(here):
    here.write("data/a.bin", source_code()[:80])


def tokens_with(here, character):
    tokenizer = toksmith.load(here.tokenizer("t"), trust_code=True)
    return [token for token in tokenizer.engine.tokens if character in token]


def test_custom_steps(here):
    here.write("steps.py", STEPS.format("'_'"))
    config = simple(pre_tokenizer="steps.py:Underscores", decoder="steps:Shout", vocab_size=600)
    here.run(config)
    with pytest.raises(ToksmithError, match="trust_code"):
        toksmith.load(here.tokenizer("t"))
    tokenizer = pickle.loads(pickle.dumps(toksmith.load(here.tokenizer("t"), trust_code=True)))
    assert tokens_with(here, "_") == ["_"]
    assert tokenizer.decode(tokenizer.encode("a_b")) == "A_B"
    config["tokenizers"]["t"]["decoder"] = "steps:Plain"  # Only the manifest names the class.
    assert {stage for stage, _ in here.run(config)} >= {"export", "evaluate"}
    here.write("steps.py", STEPS.format("'e'"))
    assert {"count", "train"} <= {stage for stage, _ in here.run(config)}
    with pytest.raises(ToksmithError, match=r"^The custom pre_tokenizer Broken raised KeyError"):
        here.run(simple(pre_tokenizer="steps.py:Broken"))


def test_a_change_to_a_data_file_that_a_step_names_rebuilds(here):
    here.write("steps.py", STEPS.format("MARK") + "MARK = open('marks/mark.txt').read()")
    for mark in "_e":
        here.write("marks/mark.txt", mark)
        here.run(CONFIG)
        assert tokens_with(here, mark) == [mark]
    assert here.toksmith("why", "t").stdout.startswith("marks/mark.txt changed\n")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import sys; sys.path.append('lib'); from my_marks import MARK", "my_marks.py.*own file"),
        ("import pathlib; MARK = pathlib.Path('lib', 'mark' + '.txt').read_text()", "whole path"),
        ("import numpy; MARK = str(numpy.loadtxt('lib/%s.txt' % 'mark', str))", "whole path"),
    ],
)
def test_a_step_that_reads_what_its_key_cannot_cover_is_refused(here, code, message):
    here.write("lib/my_marks.py", "MARK = '_'")
    here.write("lib/mark.txt", "_")
    here.write("steps.py", STEPS.format("MARK") + code)
    output = here.snakemake(CONFIG, ok=False).stderr
    assert re.search(f"Error in count .*: A custom step reads .*{message}", output.splitlines()[-1])


@pytest.mark.slow
def test_a_new_version_of_a_package_that_a_step_imports_rebuilds(here):
    here.write("steps.py", STEPS.format("'_'") + "import yaml  # Its distribution is PyYAML.")
    here.snakemake(CONFIG, "--until", "count")
    here.write("site/PyYAML-99.dist-info/METADATA", "Name: PyYAML\nVersion: 99\n")
    here.snakemake(CONFIG, "--until", "count", env={"PYTHONPATH": str(here.folder / "site")})
    assert "count" in here.stages_built()


def test_without_its_custom_pre_tokenizer_a_tokenizer_does_not_load(here):
    here.write("steps.py", STEPS.format("'_'"))
    here.run(CONFIG)
    alone = shutil.copy(here.tokenizer("t") / "tokenizer.json", "alone.json")
    with pytest.raises(Exception, match="PreTokenizer"):
        tokenizers.Tokenizer.from_file(alone)
    with pytest.raises(ToksmithError, match="needs its custom pre-tokenizer"):
        toksmith.load(alone, trust_code=True)


@pytest.mark.parametrize("recipe", [{}, {"decoder": "steps.py:Plain"}], ids=str)
def test_step_that_a_forged_store_entry_adds_is_not_executed(here, recipe):
    here.write("data/a.bin", source_code()[:60])
    here.write("steps.py", STEPS)
    here.run(simple(**recipe))
    store = Store(".toksmith/store")
    (entry,) = (entry for entry in map(store.entry, store.all_keys()) if entry.stage == "export")
    directory = store.path(entry.key)
    manifest = json.loads((directory / "manifest.json").read_text())
    del manifest["seal"]
    write_sealed(directory / "manifest.json", manifest | {"custom": {"decoder": "Plain"}})
    (directory / "custom_decoder.py").unlink(missing_ok=True)
    (directory / "custom_decoder.py").write_text(f"open('executed', 'w').close(){STEPS}")
    outputs = {n: digest_file(directory / n) for n in {*entry.outputs, "custom_decoder.py"}}
    write_sealed(directory / "entry.json", msgspec.structs.replace(entry, outputs=outputs))
    config = simple(**recipe) | {"results": "victim", "preview": ["text"]}
    with pytest.raises(ToksmithError, match="custom steps that are not the recipe's"):
        here.run(config)
    assert not (here.folder / "victim/tokenizers").exists()
    assert ("export", "t") in here.run(config) and not (here.folder / "executed").exists()
