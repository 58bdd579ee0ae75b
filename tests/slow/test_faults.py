import os
import random
import signal
import subprocess
import sys
import time

import pytest

from support.project import ROOT, Project
from support.tools import program, require_root


def start(project, config, prefix=(), env=None, **options):
    return subprocess.Popen(
        [*prefix, *project.command(config)],
        cwd=project.folder,
        env=os.environ | (env or {}),
        start_new_session=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )


def finish(*runs):
    for run in runs:
        output = run.communicate(timeout=600)[0]
        assert run.returncode == 0, output


def test_runs_killed_at_random_moments_finish_with_the_same_bytes(project, config):
    project.snakemake(config)  # Compiles the kernels, so that the timed run is a usual one.
    began = time.monotonic()
    reference = Project(project.folder / "reference")
    reference.snakemake(config)
    duration, moments = time.monotonic() - began, random.Random(0)
    for round_, sign in enumerate([signal.SIGKILL] * 20 + [signal.SIGINT] * 3):
        victim = Project(project.folder / str(round_))
        run = start(victim, config)
        time.sleep(moments.uniform(0.1, 0.95) * duration)
        os.killpg(run.pid, sign)
        run.communicate(timeout=120)
        complete = len(list(victim.folder.glob(".toksmith/store/entries/*/*/entry.json")))
        victim.snakemake(config)
        assert victim.tokenizer_files() == reference.tokenizer_files()
        assert victim.metrics() == reference.metrics()
        assert len(victim.built()) == len(reference.built()) - complete


def test_cold_folders_race_on_one_store_and_compile_at_once(project, config):
    shared = config | {"store": str(project.folder / "store")}
    folders = [Project(project.folder / name) for name in "abc"]
    finish(
        *[
            start(folder, shared, env={"NUMBA_CACHE_DIR": str(project.folder / "kernels")})
            for folder in folders
        ]
    )
    assert (
        folders[0].tokenizer_files()
        == folders[1].tokenizer_files()
        == folders[2].tokenizer_files()
        != {}
    )
    assert "are whole" in folders[0].toksmith("verify").stdout


def test_two_users_share_a_store_and_a_third_cannot_write(project, config):
    require_root()
    store, folders = project.folder / "store", {}
    store.mkdir()
    os.chown(store, 0, 61000)
    store.chmod(0o2775)

    def run_as(user, group):
        folder = folders[user] = Project(project.folder / str(user))
        os.chown(folder.folder, user, group)
        # They may read anything, since this interpreter may lie in root's home, but write as usual.
        become = [program("setpriv"), f"--reuid={user}", f"--regid={group}", "--clear-groups"]
        become += [f"--{kind}-caps=+dac_read_search" for kind in ("inh", "ambient")]
        home = {"HOME": str(folder.folder), "USER": f"user{user}", "TMPDIR": str(folder.folder)}
        return start(folder, config | {"store": str(store)}, become, home, umask=0o077)

    for folder in (project.folder, *project.folder.parents[:2]):
        folder.chmod(folder.stat().st_mode | 0o011)
    finish(run_as(61001, 61000), run_as(61002, 61000))
    assert folders[61001].tokenizer_files() == folders[61002].tokenizer_files() != {}
    assert all(path.stat().st_mode & 0o040 for path in store.rglob("*"))
    assert "cannot be written: Permission denied" in run_as(61003, 61003).communicate()[0]


@pytest.mark.parametrize("on_the_disk", ["the store", "everything"])
@pytest.mark.parametrize("kilobytes", [100, 500, 700, 900, 1100])
def test_a_full_disk_is_a_clear_error_and_a_rerun_finishes(project, config, on_the_disk, kilobytes):
    require_root()
    (project.folder / "disk").mkdir()
    script = f"""
        mount -t tmpfs -o size={kilobytes}k none disk
        "$@" >full.log 2>&1 && exit 1
        mount -o remount,size=100m disk && "$@"
    """
    if on_the_disk == "the store":
        command = project.command(config | {"store": "disk"})
    else:
        command = project.command(config, "--directory=disk")
    done = project.call([program("unshare"), "--mount", "sh", "-c", script, "sh", *command])
    log = (project.folder / "full.log").read_text()
    assert "No space is left for the store" in log.splitlines()[-1] and "Traceback" not in log, log
    assert "results/report.html" in done.stdout


@pytest.mark.parametrize("variable", ["NUMBA_BOUNDSCHECK", "TOKSMITH_PLAIN_NUMBA"])
def test_the_kernels_stay_within_their_arrays_and_pass_on_plain_numba(project, variable):
    tests = [
        ROOT / "tests" / name
        for name in ("kernels", "words", "tokenizer/test_presets.py", "evaluation")
    ]
    command = [sys.executable, "-m", "pytest", "-q", "-n0", "-p", "no:cacheprovider", *tests]
    command += ["--ignore", ROOT / "tests/kernels/test_jit.py"]  # It sets these variables itself.
    assert " passed" in project.call(command, env={variable: "1"}).stdout


def test_a_terabyte_is_planned_in_a_dry_run(project, config):
    for number in range(100):
        os.truncate(project.write(f"data/{number}.jsonl", ""), 10**10)
    output = project.snakemake(config, "--dry-run").output
    assert 117 <= output.count("rule count:") == output.count("rule discover:") < 400
