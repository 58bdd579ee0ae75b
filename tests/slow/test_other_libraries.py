"""Exports in the libraries that cannot share our environment, and tokenizers from the Hub."""

import json
import re

import pytest
import tokenizers

import toksmith
from support.project import ROOT
from support.texts import as_array, source_code
from support.tools import new_environment
from support.zoo import ZOO, train_zoo
from toksmith.export.checks import HARD_STRINGS

TEXTS = [*HARD_STRINGS, *source_code()[1::40]]
SCRIPTS = {
    "tokenizers>=1,<2": """
import tokenizers
def run(folder):
    tokenizer = tokenizers.Tokenizer.from_file(f"{folder}/tokenizer.json").compile()
    return {"ids": [list(tokenizer.encode(text).ids) for text in texts]}
""",
    "transformers": """
from transformers import AutoTokenizer
def run(folder):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    roles = {role: getattr(tokenizer, f"{role}_token_id") for role in ("bos", "eos", "pad", "unk")}
    return {"ids": tokenizer(texts)["input_ids"], "size": len(tokenizer), **roles}
""",
}


@pytest.mark.parametrize("library", SCRIPTS)
def test_every_folder_loads_with_the_same_ids_and_roles(project, library):
    train_zoo(project)
    python = new_environment(project.folder / "env", library, "numpy")
    names = [name for name in ZOO if library == "transformers" or "optimal" not in name]
    folders = [str(project.tokenizer(name)) for name in names]
    script = f"import json, sys\ntexts, folders = json.load(sys.stdin)\n{SCRIPTS[library]}"
    script += "print(json.dumps(list(map(run, folders))))"
    output = project.call([python, "-c", script], input=json.dumps([TEXTS, folders])).stdout
    for folder, found in zip(folders, json.loads(output), strict=True):
        stock, ours = (
            tokenizers.Tokenizer.from_file(f"{folder}/tokenizer.json"),
            toksmith.load(folder),
        )
        expected = {
            "ids": [encoding.ids for encoding in stock.encode_batch(TEXTS)],
            "size": ours.vocab_size,
        }
        expected |= {role: getattr(ours, f"{role}_id") for role in ("bos", "eos", "pad", "unk")}
        assert found.items() <= expected.items(), folder


def test_the_export_checks_transformers_where_it_is_installed(project):
    from support.zoo import zoo_config

    python = new_environment(project.folder / "env", "transformers", "-r", ROOT / "pyproject.toml")
    config = zoo_config(project)
    names = ("default", "bert-wordpiece", "sp-unigram", "byte-unigram")
    config["tokenizers"] = {name: config["tokenizers"][name] for name in names}
    project.call([python, *project.command(config, "--until", "export")[1:]])
    for name in names:
        formats = toksmith.load(project.tokenizer(name)).manifest["formats"]
        assert formats["tokenizer_config.json"]["checked"].startswith(
            "transformers gave the same ids"
        )


def test_hub_references_are_pinned_exact_and_then_need_no_network(project):
    project.write("a.bin", TEXTS)
    references = {
        "gpt2": "openai-community/gpt2",
        "bert": "google-bert/bert-base-uncased",
        "t5": "google-t5/t5-small",
    }
    config = {"evaluation": {"texts": {"a": "a.bin"}, "references": references}}
    project.snakemake(config)
    for name, address in references.items():
        library = tokenizers.Tokenizer.from_pretrained(address)
        library.encode_special_tokens = True
        plain = [text for text in TEXTS if "</s>" not in text]
        (folder,) = (
            path.parent
            for path in project.folder.glob(".toksmith/store/entries/*/*/entry.json")
            if (entry := json.loads(path.read_text()))["stage"] == "fetch"
            and entry["facts"]["hub"] == address
            and re.fullmatch("[0-9a-f]{40}", entry["facts"]["revision"])
        )
        expected = [found.ids for found in library.encode_batch(plain, add_special_tokens=False)]
        assert toksmith.load(folder).bulk.encode(as_array(plain)).tolist() == expected
        assert project.metrics()[name, "a", "tokens"]["value"] > sum(map(len, expected))
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(project.folder / "empty")}
    project.snakemake(config | {"results": "again"}, env=offline)
    config["evaluation"]["references"]["new"] = "FacebookAI/roberta-base"
    assert "the Hub did not give it" in project.snakemake(config, env=offline, ok=False).output
