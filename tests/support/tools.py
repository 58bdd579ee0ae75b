"""Programs that some tests need."""

import fcntl
import json
import os
import shutil
import socket
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

RELEASES = {"0.1.0": "903a95f", "0.2.0": "e82e149"}
OF_TRANSFORMERS_JS = "@huggingface/tokenizers@0.3.0"  # For the version that the docs name.


def require(available, what):
    """Skip where it is absent; in CI, fail."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return available


def program(name):
    return require(shutil.which(name), name)


def require_root():
    require(os.geteuid() == 0, "root")


def extract_release(commit, directory):
    """Write a release's source from the git history, and return its directory."""
    archive = subprocess.run(
        ["git", "archive", commit], cwd=Path(__file__).parents[2], capture_output=True
    )
    require(archive.returncode == 0, "the git history")
    directory.mkdir()
    subprocess.run(["tar", "x"], cwd=directory, input=archive.stdout, check=True)
    return directory


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def new_environment(folder, *requirements):
    """Returns its python."""
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--python", sys.executable, folder], check=True)
    subprocess.run([*uv, "pip", "install", "--python", folder, *requirements], check=True)
    return folder / "bin/python"


@cache
def consumers():
    """The `bin` of an environment with the programs that read our results. It is made once."""
    folder = Path(__file__).parents[2] / ".venv-consumers"
    conda = require(shutil.which("micromamba") or shutil.which("conda"), "micromamba or conda")
    folder.mkdir(exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "ready").exists():
            shutil.rmtree(prefix := folder / "env", ignore_errors=True)
            programs = ["python=3.12", "pytorch-cpu", "llama.cpp=*=cpu*", "nodejs"]
            programs.append("minio-server=2025.01.20.14.49.07")
            create = [conda, "create", "-yq", "--prefix", prefix, "--channel", "conda-forge"]
            subprocess.run([*create, *programs], check=True)
            packages = ["datasets", "datatrove", "megatron-core", "triton", "transformers", "gguf"]
            pip = [sys.executable, "-m", "uv", "pip", "install", "-q", "--python", prefix]
            subprocess.run([*pip, *packages, "sentencepiece", "protobuf"], check=True)
            path = {"PATH": f"{prefix / 'bin'}:{os.environ['PATH']}"}
            npm = ["npm", "install", "--silent", "--prefix", folder, OF_TRANSFORMERS_JS]
            subprocess.run(npm, env=os.environ | path, check=True)
            (folder / "ready").touch()
    return folder / "env/bin"


def in_consumers(project, script, data=None):
    """Run Python there. The script finds `data`, and what it puts in `result` comes back."""
    program = f"import json, sys\ndata = json.load(sys.stdin)\n{script}\n"
    program += "print()\nprint(json.dumps(result))"
    done = project.call(
        [consumers() / "python", "-c", program], input=json.dumps(data, default=str)
    )
    return json.loads(done.stdout.splitlines()[-1])
