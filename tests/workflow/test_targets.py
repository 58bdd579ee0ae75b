"""Results as targets and as inputs of a user's rules, and Snakemake's options."""

import json
import os
import re
import signal
import subprocess
import time

import pytest

import toksmith
from support.project import ROOT, simple
from support.texts import sentences
from toksmith.config.loading import validate
from toksmith.driver.launch import snakemake_command
from toksmith.stages import report
from toksmith.stages.planning import plan

TOKENIZER = "results/tokenizers/t/tokenizer.json"
MODULE = f"""
module toksmith:
    snakefile: "{ROOT}/workflow/Snakefile"
    config: config["tokenizing"]

use rule * from toksmith as toksmith_*

use rule train from toksmith as toksmith_train with:
    threads: 1
"""


@pytest.fixture(autouse=True)
def data(project):
    project.write("data/a.bin", sentences(300))


def as_module(project, rules, config, *options, **how):
    project.write("Snakefile", MODULE + rules)
    return project.snakemake({"tokenizing": config}, *options, root=project.folder, **how)


@pytest.mark.slow
def test_each_documented_result_is_a_target(project):
    config = simple() | {"encode": {"e": {"tokenizer": "t"}}}
    project.snakemake(config, "results/tokenizers/t/tokenizer.tiktoken")
    assert "export" in project.stages_built() and not (project.results / "report.html").exists()
    names = [
        *(f"{folder}/manifest.json" for folder in ("encoded/e", "datasets/all", "heldout")),
        *(f"tokenizers/t/{path.name}" for path in project.tokenizer("t").iterdir()),
        *report.FILES,
    ]
    targets = [f"results/{name}" for name in names]
    project.snakemake(config, *targets)
    assert all((project.results / name).exists() for name in names)
    manifest = json.loads((project.results / "datasets/all/manifest.json").read_text())
    assert list(manifest["outputs"]) == [
        p.name for p in project.results.glob("datasets/all/*.arrow")
    ]
    assert "Nothing to be done" in project.snakemake(config, *targets).output


def test_the_rules_have_the_edges_that_the_jobs_need(here):
    here.write("parallel/main.txt", "a sentence")
    here.run(simple(), until=("discover", "sample", "shard", "holdout", "count", "train", "export"))
    toksmith.load(here.tokenizer("t")).save("old")
    recipes = {
        "fair": {"model": "parity-bpe", "balance": {"path": "parallel"}},
        "wide": {"extend": "old"},
        "spans": {"model": "superbpe"},
        "text": {"backend": "sentencepiece", "model": "unigram"},
    }
    config = simple() | {
        "tokenizers": {name: {"vocab_size": 400, **keys} for name, keys in recipes.items()},
        "evaluation": {
            "parallel": "parallel",
            "references": {"old": "old"},
            "require": {"metric": "round_trip", "min": 1},
        },
        "encode": {"a": {"tokenizer": "old"}, "b": {"tokenizer": "wide"}},
    }
    shown = here.snakemake(config, "--dry-run", "--forceall").output
    records = r"records/(\S+)\.json"
    wired = {
        re.search(records, outputs)[1]: set(re.findall(records, inputs))
        for inputs, outputs in re.findall(r"input: (.*)\n +output: (.*)", shown)
    }
    assert wired == {job.id: set(job.needs) for job in plan(validate(config)).plan.jobs}


@pytest.mark.slow
def test_a_dry_run_and_other_questions_change_nothing(project):
    project.snakemake(simple())
    before = project.snapshot()
    for option in ("--dry-run", "--dag", "--summary", "--list-rules"):
        assert (
            "train"
            in project.call([*project.command(simple(), option), "--config", "seed=5"]).output
        )
    assert project.snapshot() == before
    assert "Nothing to be done" in project.snakemake(simple(), TOKENIZER).output
    assert (project.folder / TOKENIZER).exists() and (project.results / "report.html").exists()


@pytest.mark.slow
def test_touch_passes_off_neither_a_stale_result_nor_an_edited_one(project):
    project.snakemake(simple())
    project.snakemake(simple(vocab_size=310), "--touch")
    assert toksmith.load(project.tokenizer("t")).vocab_size == 300
    process = project.snakemake(simple(vocab_size=310), TOKENIZER, "--rerun-triggers", "mtime")
    assert toksmith.load(project.tokenizer("t")).vocab_size == 310
    assert process.stdout.endswith("in results: report.html and its tables.\n")
    project.write(TOKENIZER, "{}")
    project.snakemake(simple(vocab_size=310), "--touch")
    assert TOKENIZER in project.toksmith("verify", ok=False).stdout


@pytest.mark.slow
def test_a_forced_job_builds_again_and_only_once(project):
    project.snakemake(simple())
    for options, stages in (
        (["-R", "train"], {"train"}),
        (["-R", "holdout", "sample"], {"holdout", "sample"}),
        (["--force", TOKENIZER], {"export"}),
    ):
        project.snakemake(simple(), *options)
        assert project.stages_built() == stages
    project.snakemake(simple())
    assert project.built() == []
    assert "Nothing to be done" in project.snakemake(simple()).output


@pytest.mark.slow
def test_a_users_rule_in_another_workflow_never_sees_a_mixed_folder(project):
    rules = """
rule listing:
    input: "results/tokenizers/t/tokenizer.json"
    output: "results/tokenizers/listing/tokenizer.json"
    shell: "ls results/tokenizers/t >{output}"

rule ranks:
    input: "results/tokenizers/t/tokenizer.tiktoken", "results/metrics.parquet"
    output: "ranks"
    shell: "wc -l <{input[0]} >{output}"
"""
    listing, ranks = project.tokenizer("listing") / "tokenizer.json", project.folder / "ranks"
    assert "rule listing:" in as_module(project, rules, simple(), "listing", "ranks").output
    assert "tokenizer.tiktoken" in listing.read_text() and int(ranks.read_text()) == 300
    as_module(project, rules, simple(vocab_size=310), "ranks")
    assert int(ranks.read_text()) == 310
    as_module(project, rules, simple(lowercase=True), "listing")
    assert "tokenizer.tiktoken" not in listing.read_text()
    last = as_module(project, rules, simple(lowercase=True), "ranks", ok=False).stderr.splitlines()[
        -1
    ]
    assert re.match("Error: t has no tokenizer.tiktoken: .*`normalize`", last)


def test_module_leaves_the_default_target_to_the_first_rule(project):
    first_rule = 'rule first:\n    output: "first.txt"\n    shell: "touch {output}"\n'
    for snakefile, default in (
        (first_rule + MODULE, "first"),
        (MODULE + first_rule, "toksmith_all"),
    ):
        project.write("Snakefile", snakefile)
        output = project.snakemake({"tokenizing": simple()}, "-n", root=project.folder).output
        assert re.findall(r"rule (first|toksmith_all):", output) == [default]


def test_module_prefix_is_refused(project):
    project.write("Snakefile", MODULE.replace("    config:", '    prefix: "nested"\n    config:'))
    process = project.snakemake({"tokenizing": simple()}, root=project.folder, ok=False)
    assert "`prefix` is not supported" in process.stderr.splitlines()[-1]


@pytest.mark.parametrize("options", [["--profile=slurm"], ["--profile", "slurm"]])
def test_bundled_profile_is_found_in_both_spellings(options):
    assert snakemake_command(options)[-2:] == ["--profile", str(ROOT / "profiles/slurm")]


@pytest.mark.slow
def test_a_users_rule_that_was_killed_in_mid_write_is_rebuilt(project):
    project.write(
        "Snakefile",
        MODULE
        + """
rule mine:
    input: "results/tokenizers/t/tokenizer.json"
    output: "mine.txt"
    shell: "printf half >{output}; test -e quick || sleep 600; printf ' and half' >>{output}"
""",
    )
    command = project.command({"tokenizing": simple()}, "mine", root=project.folder)
    run = subprocess.Popen(
        command, cwd=project.folder, start_new_session=True, stderr=subprocess.DEVNULL
    )
    while not (project.folder / "mine.txt").exists():
        assert run.poll() is None
        time.sleep(0.02)
    os.killpg(run.pid, signal.SIGKILL)
    run.wait()
    project.write("quick", "")
    project.call(command)
    assert (project.folder / "mine.txt").read_text() == "half and half"
