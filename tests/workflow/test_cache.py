"""What each kind of edit rebuilds, under real Snakemake."""

import os
import re
import shutil

import pytest
import yaml

from support.project import ROOT, Project
from support.texts import sentences
from toksmith.store.store import Store


@pytest.fixture
def config(project):
    project.write("data/a/1.bin", sentences(400, 1))
    project.write("data/a/2.bin", sentences(400, 2))
    project.write("data/b/1.bin", sentences(400, 3, "greek"))
    config = {"corpora": {"a": "data/a", "b": "data/b"}, "tokenizers": {"one": {"vocab_size": 400}}}
    project.snakemake(config)
    return config


@pytest.mark.slow
def test_edits_that_change_no_content(project, config, tmp_path_factory):
    assert project.stages_built() >= {
        "discover",
        "sample",
        "shard",
        "count",
        "train",
        "export",
        "evaluate",
    }
    assert set(project.rows()[0]) == {"stage", "name", "status", "start", "seconds", "peak_mb"}
    files = project.tokenizer_files()
    assert "Nothing to be done" in project.snakemake(config).output and project.rows() == []

    (project.folder / "data/a/1.bin").touch()
    project.snakemake(config)
    assert project.stages_built() == {"discover"}

    shutil.rmtree(project.folder / ".snakemake")
    shutil.rmtree(project.results)
    project.snakemake(config)
    assert project.built() == [] and project.tokenizer_files() == files

    other = Project(tmp_path_factory.mktemp("other folder"))
    shutil.copytree(project.folder / "data", other.folder / "copy")
    moved = {
        "corpora": {"a": "copy/a", "b": "copy/b"},
        "store": str(project.folder / ".toksmith/store"),
    }
    other.snakemake(config | moved)
    assert other.stages_built() == {"discover"} and other.tokenizer_files() == files


@pytest.mark.slow
def test_edits_to_the_corpus(project, config):
    def shards_and_counts():
        project.snakemake(config)
        return [row for row in project.built() if row[0] in ("shard", "count")]

    path = project.folder / "data/a/1.bin"
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b"e", b"z"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert shards_and_counts() == [("shard", "all/a/part"), ("count", "all/a/part")]
    assert {"train", "export", "evaluate"} <= project.stages_built()
    assert project.toksmith("why", "one").stdout.startswith("data/a/1.bin changed\n\n")

    added = project.write("data/b/2.bin", sentences(50, 4, "greek"))
    assert shards_and_counts() == [("shard", "all/b/part"), ("count", "all/b/part")]
    added.unlink()
    assert shards_and_counts() == [] and project.stages_built() <= {"discover"}


@pytest.mark.slow
def test_edits_to_tokenizers(project, config):
    files = project.tokenizer_files()
    edited = config | {"tokenizers": config["tokenizers"] | {"two": {"vocab_size": [300, 350]}}}
    project.snakemake(edited)
    assert sorted(project.built()) == [
        *(
            ("evaluate", "two-300"),
            ("evaluate", "two-350"),
            ("export", "two-300"),
            ("export", "two-350"),
        ),
        *(("report", "metrics"), ("train", "two")),
    ]
    edited["tokenizers"]["two"] = {"vocab_size": 320}
    project.snakemake(edited)
    assert {name for _, name in project.built()} == {"two", "metrics"}
    why = project.toksmith("why", "two").stdout
    assert why.startswith("tokenizers.two.vocab_size changed from [300, 350] to 320\n\n")
    assert "source: data/b/1.bin" in why

    project.snakemake(config)
    project.toksmith("clean")
    assert project.built() == [] and project.tokenizer_files() == files
    saved = yaml.safe_load((project.results / "config.yaml").read_text())
    project.snakemake(saved | {"store": "empty"}, cores=1)
    assert "train" in project.stages_built() and project.tokenizer_files() == files


@pytest.mark.slow
def test_edits_to_code_and_libraries(project, config):
    clone = project.folder / "clone"
    for part in ("workflow", "profiles", "envs"):
        shutil.copytree(ROOT / part, clone / part)
    shutil.copy(ROOT / "Snakefile", clone)
    with open(clone / "workflow/toksmith/corpus/sampling/mixing.py", "a") as imported_by_a_stage:
        imported_by_a_stage.write("# edited\n")
    project.snakemake(config, root=clone)
    assert project.stages_built() == {"sample"}

    project.write(
        "site/tiktoken-9.9.dist-info/METADATA",
        "Metadata-Version: 2.1\nName: tiktoken\nVersion: 9.9\n",
    )
    project.snakemake(config, root=clone, env={"PYTHONPATH": str(project.folder / "site")})
    assert project.stages_built() == {"export"}
    assert re.match(
        r"the library tiktoken changed from \S+ to 9.9\n", project.toksmith("why", "one").stdout
    )


def test_damage_is_noticed_and_mended(project, config):
    files, store = project.tokenizer_files(), Store(project.folder / ".toksmith/store")
    assert "are whole" in project.toksmith("verify").stdout
    shard, counts = (
        next(store.root.glob(f"entries/*/*/*{name}.arrow")) for name in ("shard", "counts")
    )
    for path, content in ((shard, shard.read_bytes()[:-9]), (counts, counts.read_bytes()[::-1])):
        path.chmod(0o644)
        path.write_bytes(content)
    (project.tokenizer("one") / "vocab.json").write_text("{}")
    named = project.toksmith("verify", ok=False).stdout
    assert all(part in named for part in (shard.parent.name, counts.parent.name, "one/vocab.json"))
    (project.tokenizer("one") / "vocab.json").unlink()
    project.snakemake(config)
    assert project.stages_built() == {"shard", "count"} and project.tokenizer_files() == files
    assert "Freed" in project.toksmith("gc", "--max-size", "0").stdout
    assert "are whole" in project.toksmith("verify").stdout
