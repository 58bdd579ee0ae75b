import json
import shutil
import subprocess

import pytest

import toksmith
from support.project import ROOT, Project
from support.texts import sentences
from support.tools import new_environment, program, require_root


@pytest.fixture
def source(tmp_path):
    """The working tree as a repository of one commit."""
    folder = tmp_path / "source"
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".*", "__pycache__", "results"))
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for arguments in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Test"]):
        subprocess.run(["git", *arguments], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("how", ["wheel", "git"])
def test_an_install_does_the_main_job_from_anywhere_even_read_only(tmp_path, source, how):
    require_root()
    environment = tmp_path / "env"
    python = new_environment(environment, "pip")
    pip = [python, "-m", "pip", "--quiet"]
    requirement = f"git+file://{source}"
    if how == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "-w", tmp_path, source], check=True)
        (requirement,) = tmp_path.glob("toksmith-*.whl")
    subprocess.run([*pip, "install", "-c", ROOT / "requirements.lock", requirement], check=True)
    shutil.rmtree(source)
    project = Project(tmp_path / "a folder")
    project.write("data/a.bin", sentences(500))
    # Root ignores permissions, so the install is mounted read-only, in a namespace of its own.
    read_only = [
        program("unshare"),
        "--mount",
        "sh",
        "-c",
        'mount --bind -o ro "$0" "$0" && exec "$@"',
        environment,
    ]
    command = [*read_only, environment / "bin/toksmith"]
    assert "sentencepiece" in project.call([*command, "run"]).stdout
    project.call([*command, "train", "data", "--vocab-size=300", "--out=out"])
    assert toksmith.load(project.folder / "out").vocab_size == 300


def test_conda_jobs_record_their_own_libraries(project, config):
    program("conda")
    local = Project(project.folder / "local")
    local.snakemake(config)
    project.snakemake(config, "--sdm", "conda")
    ours, theirs = local.tokenizer_files(), project.tokenizer_files()
    assert ours["t/tokenizer.json"] == theirs["t/tokenizer.json"]
    assert "tiktoken" in json.loads(ours["t/manifest.json"])["libraries"]
    assert "tiktoken" not in json.loads(theirs["t/manifest.json"])["libraries"]
