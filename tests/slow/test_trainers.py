"""Encoded datasets in the readers of training frameworks, and tokenizers in transformers."""

import contextlib
import json
import re
import shutil

import numpy as np
import pytest

import toksmith
from support.project import TO_EXPORT, Project, simple
from support.reading import jsonl, read
from support.texts import STEP, molecules, sentences, source_code
from support.tools import in_consumers

READERS = """
import numpy as np, datasets
from datatrove.pipeline.tokens.merger import load_doc_ends
from datatrove.utils.dataset import DatatroveFolderDataset
from megatron.core.datasets.indexed_dataset import IndexedDataset
from pathlib import Path

def megatron(folder, width):
    shards = [IndexedDataset(str(path.with_suffix(""))) for path in sorted(folder.glob("*.idx"))]
    assert all(list(s.document_indices) == list(range(len(s) + 1)) for s in shards)
    return [shard[n].tolist() for shard in shards for n in range(len(shard))]

def datatrove(folder, width):
    found = DatatroveFolderDataset(str(folder), seq_len=0, token_size=width, recursive=False)
    ids, rows = [found[n]["input_ids"].item() for n in range(len(found))], []
    for path in sorted(folder.glob("*.ds.index")):
        ends = load_doc_ends(open(path, "rb")).tolist()
        assert path.with_suffix(".metadata").read_text().split("\\n")[1] == str(ends[-1])
        rows += [ids[a:b] for a, b in zip([0, *ends], ends)]
        ids = ids[ends[-1]:]
    return rows

def llmc(folder, width):
    ids = []
    for path in sorted(folder.glob("*.bin")):
        header = np.fromfile(path, np.int32, 256)
        tokens = np.fromfile(path, f"u{width}", offset=1024)
        assert header[:3].tolist() == [*{2: (20240520, 1), 4: (20240801, 7)}[width], len(tokens)]
        ids += tokens.tolist()
    return ids

def saved(folder, width):
    return list(datasets.load_from_disk(folder)["input_ids"])

readers = {"megatron": megatron, "datatrove": datatrove, "llmc": llmc, "datasets": saved}
result = [readers[kind](Path(folder), width) for kind, folder, width in data]
"""


def test_each_format_gives_its_reader_every_id(here):
    documents = [*source_code()[:40], *sentences(150)]
    here.write("data/a.bin", documents)
    config = simple(special_tokens=["</s>"])
    config["tokenizers"]["wide"] = {
        "vocab_size": 70_300,
        "special_tokens": ["</s>"],
        "reserved": 70_000,
    }
    keys = {"add_eos": True, "validation": 0.2, "shuffle": True, "shard_tokens": 9000}
    config["encode"] = {
        f"{name}-{kind}": {"tokenizer": name, "format": kind, **keys}
        for name in ("t", "wide")
        for kind in ("megatron", "datatrove", "llmc", "datasets")
    }
    here.run(config)
    copy = shutil.copytree(here.results / "encoded", here.folder / "copy", symlinks=True)
    shutil.rmtree(".toksmith")
    asked = [
        (entry["format"], copy / name / split, 2 if entry["tokenizer"] == "t" else 4)
        for name, entry in config["encode"].items()
        for split in ("", "validation")
    ]
    found = in_consumers(here, READERS, asked)
    for entry, train, validation in zip(
        config["encode"].values(), found[::2], found[1::2], strict=True
    ):
        tokenizer, rows = toksmith.load(here.tokenizer(entry["tokenizer"])), train + validation
        if entry["format"] == "llmc":
            ends = np.flatnonzero(np.array(rows) == tokenizer.eos_id)[:-1] + 1
            rows = [row.tolist() for row in np.split(rows, ends)]
        assert sorted(rows) == sorted(tokenizer.batch_encode(documents, add_eos=True)), entry
        assert len(train) > len(validation) > 0


CARDS = {
    "named": "[{config_name: a, data_files: a/*}, {config_name: default, data_files: b/*}]",
    "flagged": "[{config_name: a, data_dir: a, default: true}, {config_name: b, data_dir: b}]",
    "listed": "[{config_name: a, data_files: [{split: train, path: [a/test*, b/train*]}]}]",
}


def test_card_selects_the_files_that_datasets_selects(project):
    for name, configs in CARDS.items():
        project.write(f"{name}/README.md", f"---\nconfigs: {configs}\n---\n")
        for path in ("a/train", "a/test", "b/train", "b/test"):
            project.write(f"{name}/{path}-00000-of-00001.jsonl", jsonl([path]))
    script = """
import datasets
load = lambda name: datasets.load_dataset(f"./{name}", split="train", cache_dir="cache")
result = [sorted(load(name)["text"]) for name in data]
"""
    expected = in_consumers(project, script, list(CARDS))
    assert [sorted(read(project.folder / name)) for name in CARDS] == expected


def test_summary_gives_a_datatrove_call_that_reads_the_training_ids(project):
    project.write("data/a.bin", sentences(2000))
    config = simple(vocab_size=70_300, special_tokens=["</s>"], reserved=70_000)
    config["encode"] = {"e": {"tokenizer": "t", "format": "datatrove", "validation": 0.3}}
    call = re.search(r"Read with: +(.*)", project.snakemake(config).stdout)[1]
    script = "from datatrove.utils.dataset import DatatroveFolderDataset\n"
    script += f"result = [i for row in {call} for i in row['input_ids'].tolist()]"
    expected = np.fromfile(project.results / "encoded/e/main-00000.ds", np.uint32).tolist()
    assert in_consumers(project, script) == expected[: len(expected) // 2049 * 2049] != []


def test_a_text_file_of_any_size_is_one_document_in_bounded_memory(project):
    block = "\n".join(sentences(12_000)).encode() + b"\n"
    with open(project.write("large.txt", ""), "wb") as file:
        for _ in range(900):
            file.write(block)
    project.write("small.txt", block)
    config = {
        "corpora": {"small": "small.txt", "large": "large.txt"},
        "datasets": {name: {"proportions": {name: 1}} for name in ("small", "large")},
        "tokenizers": {"t": {"vocab_size": 3000, "dataset": "small"}},
        "encode": {
            "e": {"tokenizer": "t", "dataset": "large", "format": "megatron", "shuffle": True}
        },
    }
    project.snakemake(config, "results/encoded/e/manifest.json")
    manifest = json.loads((project.results / "encoded/e/manifest.json").read_text())
    once = toksmith.load(project.tokenizer("t")).encode(block.decode())
    assert (manifest["documents"], manifest["tokens"]) == (1, 900 * len(once))
    assert (
        max(row["peak_mb"] for row in project.rows() if row["stage"] in ("encode", "index")) < 500
    )


CHAT = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "12345?"}]
TRANSFORMERS = """
import shutil
from pathlib import Path
from transformers import AutoTokenizer, DataCollatorForLanguageModeling, PreTrainedTokenizerFast
folder, result = Path("results/tokenizers"), {}
load = lambda name: AutoTokenizer.from_pretrained(folder / name)

chat = load("chat").apply_chat_template(data["chat"], add_generation_prompt=True)
result["chat"] = chat["input_ids"]
for name in data["masked"]:
    tokenizer = load(name)
    collate = DataCollatorForLanguageModeling(tokenizer, mlm_probability=0.5)
    batch = collate([tokenizer(m) for m in data["molecules"]])
    result[name] = batch["labels"][batch["input_ids"] == tokenizer.mask_token_id].tolist()
for name in data["resaved"]:
    load(name).save_pretrained(f"resaved/{name}")

shutil.copytree(folder / "plain", "grown")
tokenizer = load("plain")
tokenizer.add_special_tokens({"pad_token": "<pad>", "eos_token": "<eos>"})
tokenizer.save_pretrained("grown")
tokenizer = AutoTokenizer.from_pretrained("grown")
result["grown"] = [tokenizer.pad_token_id, tokenizer.eos_token_id, len(tokenizer)]
result["pair"] = AutoTokenizer.from_pretrained("pair")(data["text"])["input_ids"]
result["qwen2"] = PreTrainedTokenizerFast.from_pretrained("qwen2")(data["text"])["input_ids"]
try:
    result["custom"] = load("custom")(data["text"])["input_ids"]
except Exception:
    result["custom"] = None
"""


@pytest.fixture(scope="module")
def tried(tmp_path_factory):
    """A project with several tokenizers, and what transformers made of them."""
    project = Project(tmp_path_factory.mktemp("transformers"))
    project.write("data/a.bin", [*source_code()[:200], *molecules(300)])
    project.write("steps.py", STEP)
    presets = ["chat", "bert-wordpiece", "smiles-bpe", "sp-code-bpe", "lm-word", *MASKED]
    recipes = {
        name: {"preset": name, "vocab_size": None if "atoms" in name else 1100} for name in presets
    }
    recipes |= {name: {"vocab_size": 700, **keys} for name, keys in OTHERS.items()}
    with contextlib.chdir(project.folder):
        project.run(simple() | {"tokenizers": recipes}, TO_EXPORT)
    for name in ("vocab.json", "merges.txt"):
        project.write(f"pair/{name}", (project.tokenizer("gpt2") / name).read_bytes())
    config = {"tokenizer_class": "GPT2Tokenizer", "add_prefix_space": True}
    config["added_tokens_decoder"] = {"700": {"content": "<mine>", "special": False}}
    project.write("pair/tokenizer_config.json", json.dumps(config))
    shutil.copytree(project.tokenizer("plain"), project.folder / "qwen2")
    project.write("qwen2/config.json", '{"model_type": "qwen2"}')
    resaved = [name for name in recipes if name != "custom"]
    data = {
        "chat": CHAT,
        "masked": MASKED,
        "molecules": molecules(8, 1),
        "resaved": resaved,
        "text": TEXT,
    }
    return project, in_consumers(project, TRANSFORMERS, data)


MASKED = ["smiles-atoms-mlm", "smiles-atom-bpe-mlm", "smiles-bpe-mlm"]
OTHERS = {"plain": {}, "gpt2": {"pattern": "gpt2"}, "custom": {"pre_tokenizer": "steps.py:Step"}}
TEXT = "return selfValue<mine> 12345"


def test_the_chat_template_gives_chatml(tried):
    project, result = tried
    text = "".join(f"<|im_start|>{m['role']}\n{m['content']}<|im_end|>\n" for m in CHAT)
    tokenizer = toksmith.load(project.tokenizer("chat"))
    assert result["chat"] == tokenizer.encode(f"{text}<|im_start|>assistant\n", allow_special=True)


@pytest.mark.parametrize("name", MASKED)
def test_a_masked_language_models_collator_masks_only_atoms(tried, name):
    project, result = tried
    special = toksmith.load(project.tokenizer(name)).special_tokens.values()
    assert len(result[name]) > 5 and set(result[name]).isdisjoint([-100, *special])


def test_a_tokenizer_that_transformers_saved_again_matches_its_identity(tried):
    project, _ = tried
    folders = list((project.folder / "resaved").iterdir())
    identities = {f.name: toksmith.load(project.tokenizer(f.name)).identity for f in folders}
    assert [f.name for f in folders if not toksmith.load(f).matches(identities[f.name])] == []
    assert len(folders) == 10


def test_folders_that_transformers_changed_load_as_they_do_there(tried):
    project, result = tried
    grown = toksmith.load(project.folder / "grown")
    assert [grown.pad_id, grown.eos_id, grown.vocab_size] == result["grown"]
    assert not grown.matches(toksmith.load(project.tokenizer("plain")).identity)
    assert toksmith.load(project.folder / "pair").encode(TEXT) == result["pair"]
    assert toksmith.load(project.tokenizer("plain")).encode(TEXT) == result["qwen2"]
    assert result["custom"] is None
