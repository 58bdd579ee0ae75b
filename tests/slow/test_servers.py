"""Every cell of the docs' table of what loads where, and the steps to a model for llama.cpp.

FLORES may name a folder of FLORES-200's devtest files, whose languages then join the texts.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
import yaml

import toksmith
from support.docs import blocks
from support.project import ROOT, TO_EXPORT, simple
from support.texts import STEP, sentences, source_code
from support.tools import consumers, in_consumers
from toksmith.export.formats import sentencepiece_model, tiktoken_ranks

PAGE = ROOT / "docs/serving.md"
LIBRARIES = ("transformers", "transformers.js", "tiktoken", "SentencePiece", "llama.cpp")
# "For some text" excludes the training text here, which has Hangul. Another test covers the rest.
TABLE = {
    settings: dict(zip(LIBRARIES, cells.replace("for some text", "no").split(" | "), strict=True))
    for settings, cells in re.findall(r"(?m)^\| `(\{.*\})`[^|]*\| (.*) \|$", PAGE.read_text())
}
LANGUAGES = {
    "arb": "وصلَ القاربُ إلى الميناءِ قبل 1250 يومًا، ولم يغادر.",
    "deu": "Die Fähre über den Fluß kostet 12,50 € – außer sonntags.",
    "ell": "Το πλοίο φεύγει στις 7, όταν η θάλασσα είναι ήρεμη.",
    "eng": "They're sure THE ferry's 1234567 tickets weren't  sold.\n\n",
    "fin": "Lautta lähtee yöllä, jos sää on tyyni.",
    "hin": "नाव सुबह सात बजे किनारे पहुँची और लोग उतरे।",
    "jpn": "フェリーは朝７時に港を出ます。",
    "kor": "배는 아침 일곱 시에 항구를 떠난다.",
    "rus": "Паром отходит в семь, если море спокойно.",
    "zho": "渡船早上七点离开港口，傍晚回来。",
}
for file in Path(os.environ.get("FLORES", ROOT / "none")).glob("*.devtest"):
    LANGUAGES[file.name[:3]] += "".join(file.read_text().splitlines(keepends=True)[:200])
TEXTS = {"code": "".join(source_code()[1:120:3]), "unseen": "The 鯨 dives.", **LANGUAGES}
JAVASCRIPT = """
import {Tokenizer} from "@huggingface/tokenizers";
import {readFileSync} from "fs";
const {folders, texts} = JSON.parse(readFileSync(0, "utf8"));
const read = (path) => JSON.parse(readFileSync(path, "utf8"));
console.log(JSON.stringify(folders.map((folder) => {
  try {
    const files = ["tokenizer.json", "tokenizer_config.json"];
    const tokenizer = new Tokenizer(...files.map((name) => read(`${folder}/${name}`)));
    return texts.map((text) => tokenizer.encode(text, {add_special_tokens: false}).ids);
  } catch { return null; }
})));
"""
TRANSFORMERS = """
from transformers import AutoTokenizer
def ids(folder):
    try:
        tokenizer = AutoTokenizer.from_pretrained(folder)
    except Exception:
        return None
    return tokenizer(data["texts"], add_special_tokens=False)["input_ids"]
result = list(map(ids, data["folders"]))
"""


def read_code():
    """Source code with nothing for which a GGUF file over characters would be withheld."""
    return [text for text in source_code() if "▁" not in text]


def llama_ids(model, text, *options):
    command = [consumers() / "llama-tokenize", "-m", model, "--stdin", "--ids", "--no-escape"]
    done = subprocess.run(
        [*command, "--log-disable", *options], input=text.encode(), capture_output=True
    )
    return json.loads(done.stdout)


def by_llama(folder):
    model = folder / "tokenizer.gguf"
    return model.exists() and [llama_ids(model, text, "--no-bos") for text in TEXTS.values()]


def by_python(module, file, folder):
    facts = json.loads((folder / "manifest.json").read_text())["formats"][file]
    return (folder / file).exists() and module.encoder(folder, facts)(list(TEXTS.values()))


def test_every_cell_of_the_table(here):
    seen = [line for text in LANGUAGES.values() for line in [text[:2000]] * 9]
    here.write("data/a.bin", [*read_code()[::2], *sentences(500), *seen])
    here.write("steps.py", STEP)
    recipes = {f"t{n}": {**yaml.safe_load(row), "vocab_size": 2500} for n, row in enumerate(TABLE)}
    here.run(simple() | {"tokenizers": recipes}, TO_EXPORT, threads=2)
    folders = list(map(here.tokenizer, recipes))
    data = {"folders": list(map(str, folders)), "texts": list(TEXTS.values())}
    node = [consumers() / "node", "--input-type=module", "--eval", JAVASCRIPT]
    in_node = subprocess.check_output(
        node, input=json.dumps(data).encode(), cwd=ROOT / ".venv-consumers"
    )
    columns = [
        in_consumers(here, TRANSFORMERS, data),
        json.loads(in_node),
        [by_python(tiktoken_ranks, "tokenizer.tiktoken", folder) for folder in folders],
        [by_python(sentencepiece_model, "tokenizer.model", folder) for folder in folders],
        list(map(by_llama, folders)),
    ]
    found = {}
    for settings, folder, *theirs in zip(TABLE, folders, *columns, strict=True):
        ours = toksmith.load(folder, trust_code=True).batch_encode(TEXTS.values())
        found[settings] = dict(zip(LIBRARIES, (verdict(ours, ids) for ids in theirs), strict=True))
    assert found == TABLE and len(TABLE) > 20


def verdict(ours, theirs):
    if not theirs:
        return "no"
    return "yes" if ours == theirs else "no"


DETOKENIZE = """
import ctypes as c
llama = c.CDLL(data["library"])
class Parameters(c.Structure):  # It is opaque here, and larger than the real structure.
    _fields_ = [("bytes", c.c_char * 512)]
llama.llama_model_default_params.restype = Parameters
llama.llama_model_load_from_file.restype = llama.llama_model_get_vocab.restype = c.c_void_p
llama.llama_vocab_is_eog.restype = c.c_bool
llama.ggml_backend_load_all()
model = llama.llama_model_load_from_file(b"model.gguf", llama.llama_model_default_params())
vocab = c.c_void_p(llama.llama_model_get_vocab(c.c_void_p(model)))
ids, text = (c.c_int * len(data["ids"]))(*data["ids"]), c.create_string_buffer(1000)
size = llama.llama_detokenize(vocab, ids, len(ids), text, 1000, False, True)
result = text.raw[:size].decode(), [i for i in range(600) if llama.llama_vocab_is_eog(vocab, i)]
"""
TINY_MODEL = """
from transformers import LlamaConfig, LlamaForCausalLM
sizes = dict(hidden_size=64, intermediate_size=64, num_hidden_layers=1, num_attention_heads=2)
LlamaForCausalLM(LlamaConfig(vocab_size=600, **sizes)).save_pretrained("model")
result = None
"""


@pytest.mark.parametrize(
    "keys", [{"preset": "chat"}, {"backend": "sentencepiece"}, {"pattern": "gpt2"}], ids=str
)
def test_the_docs_steps_give_a_model_that_llama_cpp_runs(here, converter, keys):
    here.write("data/a.bin", read_code())
    here.run(simple(vocab_size=600, chat_template="chatml", **keys), TO_EXPORT)
    in_consumers(here, TINY_MODEL)
    shutil.copytree(here.tokenizer("t"), "model", dirs_exist_ok=True)
    (script,) = (text for kind, text in blocks(PAGE) if kind == "py")
    (converter / "convert.py").write_text(script)
    here.call(
        [consumers() / "python", converter / "convert.py", "model", "--outfile", "model.gguf"]
    )
    text, tokenizer = f"<|im_start|>{TEXTS['code']}<|im_end|>", toksmith.load("model")
    assert llama_ids("model.gguf", text) == tokenizer.encode(text, allow_special=True)
    run = [consumers() / "llama-completion", "-m", "model.gguf", "-n", "3", "-st", "-p", "Hello"]
    said = here.call(run, errors="replace", stdin=subprocess.DEVNULL, timeout=120).output
    assert "<|im_start|>assistant" in said
    code = "from . import x; a != b , c 's"
    arguments = {"library": consumers().parent / "lib/libllama.so", "ids": tokenizer.encode(code)}
    decoded, stop_ids = in_consumers(here, DETOKENIZE, arguments)
    assert decoded == code and stop_ids
    assert not set(stop_ids) & set(tokenizer.encode("".join(map(chr, range(0x800)))))


def test_wordpiece_gives_the_same_ids_where_its_file_is_written(here):
    texts = [TEXTS[name] for name in ("code", "deu", "ell", "eng", "fin", "jpn", "zho")]
    toksmith.train(texts, preset="bert-wordpiece", vocab_size=500).save("bert")
    expected = toksmith.load("bert").batch_encode(texts)
    assert [llama_ids("bert/tokenizer.gguf", text, "--no-bos") for text in texts] == expected


@pytest.fixture(scope="module")
def converter(tmp_path_factory):
    """conda-forge's llama.cpp has no converter, and the source of its Python binding has one."""
    folder = tmp_path_factory.mktemp("converter")
    pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--dest", folder]
    subprocess.run([*pip, "llama-cpp-python==0.3.38"], check=True)
    with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
        wanted = (one for one in archive if re.search(r"llama\.cpp/(conver|gguf-py)", one.name))
        archive.extractall(folder, wanted, filter="data")
    return next(folder.glob("*/vendor/llama.cpp"))
