"""Signals, kills and a full disk: the cause is named, and results and other workflows survive."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import toksmith
from support.project import simple
from support.tools import program, require_root

BLOCKING_STEP = """
import os, time
class Step:
    def pre_tokenize(self, text):
        if not os.path.exists("resume"):
            os.system(f"echo {os.getpid()} >pid.part; mv pid.part pid")
        while not os.path.exists("resume"):
            time.sleep(0.05)
"""


def start_process(project, command):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(
        command, cwd=project.folder, start_new_session=True, text=True, **streams
    )


def wait_for_file(path, process):
    while not path.exists():
        assert process.poll() is None, process.communicate()
        time.sleep(0.05)


def start_blocked_run(project, config):
    """Return the Snakemake process and the process ID of its `count` job."""
    project.write("steps.py", BLOCKING_STEP)
    blocked = simple(config["corpora"]["main"], pre_tokenizer="steps.py:Step")
    process = start_process(project, project.command(blocked))
    wait_for_file(project.folder / "pid", process)
    return process, int((project.folder / "pid").read_text())


@pytest.mark.parametrize(
    ("receiver", "stop_signal"),
    [
        ("job", signal.SIGTERM),
        ("snakemake", signal.SIGTERM),
        ("group", signal.SIGTERM),
        ("group", signal.SIGINT),
    ],
)
def test_signal_is_named_and_results_stay(project, config, receiver, stop_signal):
    project.snakemake(config)
    files, report = project.tokenizer_files(), (project.results / "report.html").read_bytes()
    process, job_pid = start_blocked_run(project, config)
    os.kill(
        {"job": job_pid, "snakemake": process.pid, "group": -process.pid}[receiver], stop_signal
    )
    time.sleep(0.5)
    project.write("resume", "")
    stdout, stderr = process.communicate(timeout=120)
    assert process.returncode and stop_signal.name in stderr.splitlines()[-1], stderr
    assert "report.html and its tables, tokenizers/t" in stdout.splitlines()[-1]
    assert project.tokenizer_files() == files
    assert (project.results / "report.html").read_bytes() == report


def test_rerun_after_a_kill_keeps_the_locks_of_another_workflow(project, config):
    rule = 'rule other:\n  output: "other.txt"\n  shell: "touch started; sleep 300"\n'
    project.write("other.smk", rule)
    command = [sys.executable, "-m", "snakemake", "--cores=1", "--snakefile=other.smk"]
    other_workflow = start_process(project, command)
    try:
        wait_for_file(project.folder / "started", other_workflow)
        other_locks = {p: p.read_text() for p in project.folder.glob(".snakemake/locks/*")}
        process, _ = start_blocked_run(project, config)
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
        project.snakemake(config)
        locks = {p: p.read_text() for p in project.folder.glob(".snakemake/locks/*")}
        assert locks == other_locks != {}
    finally:
        os.killpg(other_workflow.pid, signal.SIGKILL)
        other_workflow.communicate()


@pytest.mark.parametrize("target", ["store", "results", "init", "encode"])
def test_disk_that_is_full_at_the_start_is_named(project, config, target):
    require_root()
    (project.folder / "disk").mkdir()
    script = 'mount -t tmpfs -o size=64k none disk; cat /dev/zero >disk/filler; exec "$@"'
    toksmith.train(["some text"], vocab_size=256).save(project.folder / "tokenizer")
    arguments = {"init": ["init", "data"], "encode": ["encode", "tokenizer", "data"]}
    if target in arguments:
        command = [
            Path(sys.executable).with_name("toksmith"),
            *arguments[target],
            "--out=disk/full/a",
        ]
    else:
        command = project.command(config | {target: "disk/full"})
    unshare = [program("unshare"), "--mount", "sh", "-c", script, "sh"]
    stderr = project.call([*unshare, *command], ok=False).stderr
    assert "disk/full" in stderr.splitlines()[-1] and "Free some" in stderr.splitlines()[-1]


def test_default_storage_provider_is_refused_before_any_job(project, config):
    options = ("--default-storage-provider=fs", "--default-storage-prefix=remote")
    output = project.snakemake(config, *options, ok=False).output
    assert "--default-storage-provider is not supported" in output.splitlines()[-1]
    assert "Traceback" not in output and not project.results.exists()
