import re
import runpy
import tomllib

import jsonschema
import pytest
import yaml

from support.docs import EXAMPLES, PAGES, blocks, smaller, write_data
from support.project import ROOT
from toksmith.config.loading import validate


def test_generated_files_are_current():
    generated = runpy.run_path(str(ROOT / "docs/generate.py"))["generated"]()
    assert [path.name for path, text in generated.items() if path.read_text() != text] == []


def test_every_shown_config_is_valid_for_us_and_for_the_schema():
    schema = yaml.safe_load((ROOT / "workflow/schemas/config.schema.json").read_text())
    shown = [text for page in PAGES for kind, text in blocks(page) if kind == "yaml"]
    for text in [*shown, *(path.read_text() for path in (*EXAMPLES, ROOT / "config/config.yaml"))]:
        assert validate(yaml.safe_load(text)).tokenizers
        jsonschema.validate(yaml.safe_load(text), schema)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_each_example_runs(here, example):
    write_data(here)
    here.run(yaml.safe_load(smaller(example.read_text())))
    assert {row["value"] for key, row in here.metrics().items() if key[2] == "round_trip"} == {1}


def test_links_lead_somewhere():
    for page in [*PAGES, ROOT / "config/README.md"]:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)


def test_the_conda_environment_and_the_lock_follow_pyproject():
    needed = set(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    main_only = ("click", "pygments", "rich", "snakemake")
    for_jobs = {line for line in needed if not line.startswith(main_only)}
    assert (
        set(yaml.safe_load((ROOT / "envs/toksmith.yaml").read_text())["dependencies"][-1]["pip"])
        == for_jobs
    )
    locked = re.findall(r"(?m)^[\w-]+", (ROOT / "requirements.lock").read_text())
    assert {re.match(r"[\w.-]+", line)[0].replace(".", "-") for line in needed} <= set(locked)
