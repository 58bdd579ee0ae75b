import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from support.project import ROOT, simple
from toksmith.runtime.warm_start import PRELOADED

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks its jobs.")

STEP = """
import os, time
class Step:
    def pre_tokenize(self, text):
        with open("pid.tmp", "w") as file:
            file.write(str(os.getpid()))
        os.replace("pid.tmp", "pid")
        time.sleep(600)
"""


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


def test_what_is_preloaded_starts_no_thread():
    imports = "; ".join(f"import toksmith.{name}" for name in PRELOADED)
    code = f"import threading; {imports}; assert threading.active_count() == 1"
    subprocess.run([sys.executable, "-c", code], cwd=ROOT / "workflow", check=True)


@pytest.mark.parametrize("victim", ["the job", "what Snakemake started"])
def test_a_kill_ends_both_halves_of_a_job_and_the_run_leaves_no_process(project, victim):
    project.write("step.py", STEP)
    project.write("data/a.txt", "some text")
    config = simple(pre_tokenizer="step.py:Step")
    run = subprocess.Popen(
        project.command(config), cwd=project.folder, stderr=subprocess.PIPE, text=True
    )
    until((project.folder / "pid").exists)
    job = psutil.Process(int((project.folder / "pid").read_text()))
    everyone = psutil.Process(run.pid).children(recursive=True)
    assert "--serve" in job.cmdline()
    started = [one for one in everyone if any("/count/" in word for word in one.cmdline())][-1]

    os.kill((job if victim == "the job" else started).pid, signal.SIGKILL)
    assert "It was killed after" in run.communicate(timeout=60)[1]
    until(lambda: all(map(has_ended, everyone)))
    assert not list(project.folder.glob(".toksmith/**/*.socket"))
