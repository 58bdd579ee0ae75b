"""Start the bundled workflow: for `toksmith run`, and for `toksmith train`."""

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import cast

from toksmith.errors import ToksmithError, explain_full_disk


def bundle() -> Path:
    """The folder with the Snakefile: inside the package in a wheel, above it in a clone."""
    package = Path(__file__).parents[1]
    return package / "bundle" if (package / "bundle").is_dir() else package.parents[1]


def snakemake_command(options: Sequence[str]) -> list[str]:
    """All cores unless told otherwise; `--profile slurm` finds ours."""
    options = list(options)
    if options and options[0].lower().endswith((".yaml", ".yml")):
        options = [*options[1:], "--configfile", options[0]]
    options = [
        part
        for option in options
        for part in (option.split("=", 1) if option.startswith("--profile=") else [option])
    ]
    for index, option in enumerate(options[1:], 1):
        bundled = bundle() / "profiles" / option
        if options[index - 1] == "--profile" and bundled.is_dir() and not Path(option).exists():
            options[index] = str(bundled)
    if not any(re.match(r"-[cj]|--(cores|jobs|profile|executor)\b", option) for option in options):
        options = ["--cores=all", *options]
    snakefile = str(bundle() / "Snakefile")
    return [sys.executable, "-P", "-m", "snakemake", "--snakefile", snakefile, *options]


def run(options: Sequence[str]) -> None:
    """Become Snakemake. It reads a config before our code does, and would not name a bad line."""
    from toksmith.config.files import check_file

    command = snakemake_command(options)
    for index, option in enumerate(command):
        flag, _, value = option.partition("=")
        if flag in ("--configfile", "--configfiles"):
            following = takewhile(lambda word: not word.startswith("-"), command[index + 1 :])
            for file in [value] if value else following:
                check_file(Path(file))
    os.execv(sys.executable, command)


def train(
    corpora: dict[str, dict[str, object]],
    recipe: dict[str, object],
    out: Path,
    *,
    proportion: float,
    store: str,
    cores: str,
) -> int:
    """Run the workflow on a config of its own, and copy the tokenizer out. Returns the status."""
    from toksmith.runtime.plan import file_safe
    from toksmith.store.digests import write_json
    from toksmith.store.ownership import require_ours, written_by_manifest
    from toksmith.tokenizer.locating import read_files, tokenizer_files_in, write_files

    if out.is_file():
        raise ToksmithError(f"{out} is a file. Give --out a folder.")
    require_ours(out, tokenizer_files_in(out), written_by_manifest(out / "manifest.json"))
    work = Path(".toksmith", "train", file_safe(os.path.relpath(out)))
    config = {
        "corpora": {
            name: corpus
            | {
                "exclude": [
                    *cast(list[str], corpus.get("exclude", [])),
                    *_globs_of(out, str(corpus["path"])),
                ]
            }
            for name, corpus in corpora.items()
        },
        "datasets": {"all": {"proportions": dict.fromkeys(corpora, proportion)}},
        "tokenizers": {"tokenizer": recipe},
        "store": store,
        "results": str(work / "results"),
    }
    with explain_full_disk(work.absolute()):
        write_json(work / "config.json", config, indent=2)
    command = snakemake_command([f"--cores={cores}", "--configfile", str(work / "config.json")])
    if not (status := subprocess.run(command).returncode):
        write_files(read_files(work / "results/tokenizers/tokenizer"), out, replace_ours=True)
    return status


def _globs_of(out: Path, corpus: str) -> list[str]:
    """What to exclude, so that a second run does not train on the first one's tokenizer."""
    from wcmatch import glob

    relative = os.path.relpath(out, os.path.expanduser(corpus))
    if relative == ".":
        raise ToksmithError(
            f"--out is the corpus itself. Give a folder of its own, such as {out / 'tokenizer'}."
        )
    return [] if relative.startswith("..") else [f"./{glob.escape(relative)}"]
