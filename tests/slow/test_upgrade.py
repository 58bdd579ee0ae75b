"""A folder that an earlier release ran in, made by that release's own code from the git history."""

import shutil

import pytest

import toksmith
from support.tools import RELEASES, extract_release


@pytest.fixture(params=RELEASES.values(), ids=RELEASES)
def released(project, config, request):
    """Runs that release, and returns the config."""
    old = extract_release(request.param, project.folder / "old")
    config["tokenizers"]["dropped"] = {"vocab_size": 400}
    config["encode"] = {"e": {"tokenizer": "t", "format": "flat"}}
    project.snakemake(config, root=old)
    del config["tokenizers"]["dropped"]
    return config


@pytest.mark.parametrize("bookkeeping", ["kept", "deleted"])
def test_its_results_count_as_ours_and_rerun_in_place(project, released, bookkeeping):
    before, documents = project.tokenizer_files(), project.documents()
    identity = toksmith.load(project.tokenizer("t")).identity
    assert "are whole" in project.toksmith("verify").stdout
    assert "Freed 0 bytes" in project.toksmith("gc", "--max-size=0").stdout
    if bookkeeping == "deleted":
        shutil.rmtree(project.folder / ".toksmith/work")
    project.snakemake(released)
    after = project.tokenizer_files()
    assert [name for name in after if after[name] != before[name]] == ["t/manifest.json"]
    assert after.keys() == before.keys() and project.documents() == documents
    assert "Freed 0 bytes" in project.toksmith("gc", "--max-size=0").stdout
    assert project.toksmith("clean").stdout == "Removed results/tokenizers/dropped\n"
    assert toksmith.load(project.tokenizer("t")).matches(identity)
    assert "Freed 0 bytes" not in project.toksmith("gc", "--max-size=0").stdout
    assert "are whole" in project.toksmith("verify").stdout
    assert "Nothing to be done" in project.snakemake(released).output


@pytest.mark.parametrize("name", ["tokenizers/t/tokenizer_config.json", "metrics.csv"])
def test_a_file_that_was_edited_since_is_still_the_users(project, released, name):
    edited = project.write(f"results/{name}", "mine")
    for _ in range(2):
        assert f"{name} was edited" in project.snakemake(released, ok=False).output
    assert edited.read_text() == "mine"
