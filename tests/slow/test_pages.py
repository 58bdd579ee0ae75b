"""Every command, config and program in the docs, page by page and in order."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from support.docs import PAGES, blocks, smaller, write_data
from support.project import ROOT, simple
from support.tools import consumers, program


def test_the_readmes_first_command_works_in_a_fresh_copy(project):
    shutil.copytree(
        ROOT, project.folder, ignore=shutil.ignore_patterns(".*", "results"), dirs_exist_ok=True
    )
    bare = {"PATH": f"{Path(sys.base_prefix, 'bin')}:/usr/bin:/bin"}
    assert (
        "results/report.html"
        in project.call(["bash", "-c", blocks(PAGES[0])[0][1]], env=bare).stdout
    )


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page.stem not in ("formats", "performance")],
    ids=lambda page: page.stem,
)
def test_a_page(project, page):
    write_data(project)
    path = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for kind, text in blocks(page):
        if kind == "yaml":
            project.write("my.yaml", smaller(text))
            project.toksmith("run", "my.yaml")
            assert project.metrics()
        elif kind == "python" and (name := re.match(r"# (\S+\.py)", text)):
            project.call([sys.executable, project.write(name[1], text)])
        elif kind == "python":
            python = consumers() / "python" if text.startswith("# Needs") else sys.executable
            project.call([python, "-c", text])
        elif kind == "sh" and "venv" not in text:  # The test above and .ci/run have those two.
            if "--sdm conda" in text:
                program("conda")
            # Slurm and conda are run for real in their own tests.
            script = re.sub(r"--profile slurm|--sdm conda", r"--dry-run \g<0>", smaller(text))
            project.call(["bash", "-eo", "pipefail", "-c", script], env=path)


def test_the_architecture_pages_metric_takes_one_file_and_one_line(project):
    clone = project.folder / "clone"
    shutil.copytree(ROOT, clone, ignore=shutil.ignore_patterns(".*", "results"))
    (_, source), (_, line) = blocks(ROOT / "docs/architecture.md")[-2:]
    package = clone / "workflow/toksmith"
    (package / re.match(r"# (\S+)", source)[1]).write_text(source)
    table = package / "evaluation/metrics.py"
    table.write_text(table.read_text().replace("METRICS = {", f"METRICS = {{{line}"))
    project.write("data/a.bin", [f"line {number}\nand another" for number in range(500)])
    project.snakemake(simple(vocab_size=270), root=clone)
    metrics = project.metrics()
    tokens, per_line = (metrics["t", "main", name] for name in ("tokens", "tokens_per_line"))
    assert per_line["value"] == tokens["value"] / (2 * len(project.documents("heldout")))
    assert per_line["low"] <= per_line["value"] <= per_line["high"]
