import json
import subprocess
import sys

import numpy as np

import toksmith
from support.texts import sentences
from toksmith.config.presets import presets


def test_train_then_encode_decode_and_show(project):
    documents = sentences(400)
    project.write("my data/a.bin", documents)
    arguments = [
        "train",
        "my data",
        "--vocab-size",
        300,
        "--out",
        "my data/out",
        "--proportion",
        0.5,
        "--preset",
        "lm-bpe",
    ]
    assert "Saved to" in project.toksmith(*arguments).stdout
    project.toksmith(*arguments)
    (run,) = project.folder.glob(".toksmith/train/*/results/run.json")
    assert all(row["status"] == "reused" for row in json.loads(run.read_text())["jobs"])

    out, text = project.folder / "my data/out", "héllo\n</s>\n"
    tokenizer = toksmith.load(out)
    ids = project.toksmith("encode", out, input=text).stdout
    assert list(map(int, ids.split())) == tokenizer.encode(text)
    assert project.toksmith("decode", out, input=ids).stdout == text
    lines = project.toksmith("encode", out, "--lines", "--eos", input="a\n\nb\n").stdout
    assert project.toksmith("decode", out, input=lines).stdout == "a</s>\n</s>\nb</s>\n"
    shown = project.toksmith("show", out, "\x1b[2Jz", "--with", out / "vocab.json").stdout
    assert shown.count("␛|[|2|J|z") == 2
    assert "300 is no id" in project.toksmith("decode", out, 300, ok=False).stderr

    project.toksmith("encode", out, "my data/a.bin", "--out", "ids/a")
    expected = [number for row in tokenizer.batch_encode(documents) for number in row]
    assert np.fromfile(project.folder / "ids/a.ids", np.uint16).tolist() == expected


def test_init_then_run(project):
    project.write("no/a.bin", sentences(400))
    project.toksmith("init", "no", "--vocab-size", 300)
    assert "exists" in project.toksmith("init", "no", ok=False).stderr
    assert "rule train" in project.toksmith("run", "-n").output
    project.toksmith("run", "config/config.yaml", "--until", "export")
    assert toksmith.load(project.tokenizer("main")).eos_id == 0


def test_presets(project):
    assert [line.split()[0] for line in project.toksmith("presets").stdout.splitlines()] == list(
        presets()
    )
    assert "max_token_length: 32" in project.toksmith("presets", "hf-code-bpe").stdout


def test_help_and_cache_hits_import_nothing_heavy():
    stages = (
        "discover",
        "sample",
        "shard",
        "holdout",
        "count",
        "train",
        "export",
        "evaluate",
        "encode",
    )
    modules = ", ".join(["toksmith.cli.main", *(f"toksmith.stages.{stage}" for stage in stages)])
    script = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "toksmith.stages.train" in loaded
    assert not {"numba", "numpy", "pyarrow", "pydantic", "tokenizers", "sentencepiece"} & set(
        loaded
    )
