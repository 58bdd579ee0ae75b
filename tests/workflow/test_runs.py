import os
import re
import signal
import subprocess
import time

import platformdirs
import pytest

import toksmith
from support.project import Project, simple
from support.texts import sentences

KERNELS = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("toksmith")


@pytest.fixture
def data(project):
    project.write("data/a.bin", sentences(500))


def test_the_demo_trains_on_each_backend_and_ends_with_the_comparison(project):
    output = project.snakemake(None).stdout
    assert all(
        re.search(rf"{name} .* 100.0%", output)
        for name in ("native", "huggingface", "sentencepiece")
    )
    assert output.rstrip().endswith("results/report.html")
    assert "Nothing to be done" in project.snakemake(None).output


def test_a_dry_run_lists_the_whole_chain_and_none_of_the_demo(project, data):
    output = project.snakemake(simple(), "--dry-run").output
    stages = ("discover", "sample", "shard", "count", "train", "export", "evaluate", "report")
    assert all(f"rule {stage}:" in output for stage in stages)
    assert "sentencepiece" not in output and not project.results.exists()


def test_a_config_mistake_is_one_line_and_starts_nothing(project, data):
    lines = project.snakemake(simple(vocab_sise=1), ok=False).output.splitlines()
    assert lines[1:] == [
        "Config error: tokenizers.t.vocab_sise: unknown key; did you mean `vocab_size`?"
    ]
    assert not project.results.exists()


@pytest.mark.slow
def test_one_failure_keeps_the_others_and_names_the_stale_results(project, data):
    config = simple() | {"preview": ["héllo"]}
    config["tokenizers"]["big"] = {"vocab_size": 400}
    assert "decoded  'héllo'" in project.snakemake(config).stdout
    config["tokenizers"] |= {"big": {"vocab_size": 99_999}, "new": {"vocab_size": 310}}
    output = project.snakemake(config, "--keep-going", ok=False).output
    most = re.search(r"Error in train big: .* fill a `vocab_size` of (\d+), not 99999", output)[1]
    assert "Traceback" not in output and int(most) > 400
    assert sorted(path.name for path in (project.results / "tokenizers").iterdir()) == [
        "big",
        "new",
        "t",
    ]
    assert re.search(r"earlier run.*: report.html and its tables, tokenizers/big\.\n", output)
    config["tokenizers"]["big"] = {"vocab_size": 400}
    project.snakemake(config)
    assert ("train", "big") not in project.built()


def test_names_and_paths_are_never_shell_syntax(project):
    name = "$(touch pwned); `x` {a} 'é'"
    project.write(f"{name}/a.bin", sentences(500))
    project.snakemake(
        simple() | {"corpora": {name: name}, "store": f"{name} store", "results": "my results; x"}
    )
    assert (project.folder / "my results; x/report.html").exists()
    assert not list(project.folder.rglob("pwned"))


@pytest.mark.slow
def test_two_live_runs_exclude_each_other_and_a_killed_one_does_not(project, data):
    first = subprocess.Popen(
        project.command(simple()),
        cwd=project.folder,
        start_new_session=True,
        stderr=subprocess.DEVNULL,
    )
    while not list(project.folder.glob("results/logs/*/*.log")):
        assert first.poll() is None
        time.sleep(0.02)
    os.killpg(first.pid, signal.SIGSTOP)
    assert "Another run is writing" in project.snakemake(simple(), ok=False).output
    other = Project(project.folder / "other")
    shared = simple("../data") | {"results": "../results"}
    assert "Another run is writing" in other.snakemake(shared, ok=False).output
    before = project.snapshot()
    dry = project.call([*project.command(simple(), "--dry-run"), "--config", "seed=5"]).output
    assert "rule train:" in dry and "Error" not in dry and project.snapshot() == before
    os.killpg(first.pid, signal.SIGKILL)
    first.wait()
    project.snakemake(simple())
    assert toksmith.load(project.tokenizer("t")).vocab_size == 300


@pytest.mark.slow
def test_ascii_locale_gives_the_same_results(project):
    project.write("data/é/ü.bin", sentences(300, script="greek"))
    config = simple({"path": "data", "each": True}) | {"preview": ["héllo"]}
    ascii_locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "h\\xe9llo" in project.snakemake(config, env=ascii_locale).stdout
    assert project.table("corpora.csv")[0]["corpus"] == "é"
    files = project.tokenizer_files()
    config["corpora"] = {"é": "data/é"}
    assert "PYTHONUTF8=1" in project.snakemake(config, env=ascii_locale, ok=False).stderr
    assert "héllo" in project.toksmith("run", "my.yaml", env=ascii_locale).stdout
    assert project.tokenizer_files() == files
    ids = project.toksmith("encode", project.tokenizer("t"), "αεο", env=ascii_locale).stdout
    decoded = project.toksmith("decode", project.tokenizer("t"), input=ids, env=ascii_locale)
    assert decoded.stdout.strip() == "αεο"


def test_an_unusable_store_is_a_clear_error(project, data):
    project.write("file", "")
    assert (
        "store file/store cannot be written"
        in project.snakemake(simple() | {"store": "file/store"}, ok=False).output
    )


def test_a_tilde_is_the_home_folder(project, data):
    home = {"HOME": str(project.folder / "home"), "NUMBA_CACHE_DIR": KERNELS}
    project.snakemake(simple() | {"store": "~/store", "results": "~/res"}, env=home)
    assert (project.folder / "home/res/report.html").exists()
    assert "are whole" in project.toksmith("verify", "--results=~/res", env=home).stdout
    assert (project.folder / "home/store/entries").exists() and not list(project.folder.glob("~"))


def test_a_number_as_results_and_another_working_directory(project, data):
    command = project.command(simple() | {"results": 2024}, f"--directory={project.folder}")
    command[-1] = str(project.folder / "my.yaml")
    elsewhere = Project(project.folder / "elsewhere")
    assert elsewhere.call(command).stdout.rstrip().endswith("2024/report.html")
    assert (project.folder / "2024/run.json").exists() and not list(elsewhere.folder.iterdir())


def test_results_may_lie_among_the_corpus_files(here):
    documents = sentences(60, words=40)
    for number, text in enumerate(documents):
        here.write(f"{('datasets', 'logs', 'src')[number % 3]}/{number}.py", text)
    config = simple(".") | {"results": ".", "holdout": 0}
    here.results = here.folder
    here.run(config)
    assert here.run(config) == []
    here.run(config | {"tokenizers": {"other": {"vocab_size": 310}}})
    assert sorted(here.documents()) == sorted(documents)
