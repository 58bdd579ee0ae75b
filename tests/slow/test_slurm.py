"""The workflow through a real Slurm, which listens on loopback only."""

import ipaddress
import os
import socket
import subprocess
import sys
import time

import pytest

from support.project import ROOT, Project
from support.tools import free_port, program, require, require_root

CONF = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={controller}
SlurmdPort={node}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/node.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
PartitionName=main Nodes=ALL Default=YES State=UP
"""


@pytest.fixture
def slurm(tmp_path_factory):
    """The environment that reaches it."""
    require_root()
    srun, host = program("srun"), socket.gethostname().partition(".")[0]
    require(ipaddress.ip_address(socket.gethostbyname(host)).is_loopback, "a host name on loopback")
    cluster = Project(tmp_path_factory.mktemp("slurm"))
    folder = cluster.folder
    conf = cluster.write(
        "slurm.conf",
        CONF.format(host=host, folder=folder, controller=free_port(), node=free_port()),
    )
    # The job-step plugin drops SLURM_CONF, and srun would then look for a controller in DNS.
    cluster.write("bin/srun", f'#!/bin/sh\nSLURM_CONF={conf} exec {srun} "$@"\n').chmod(0o755)
    cluster.write("munge.key", os.urandom(128)).chmod(0o600)
    env = {
        "SLURM_CONF": str(conf),
        "PATH": f"{folder}/bin:{os.path.dirname(sys.executable)}:{os.environ['PATH']}",
    }
    files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
    daemons = []
    try:
        for command in (
            [
                program("munged"),
                "--foreground",
                "--force",
                f"--socket={folder}/munge.socket",
                *files,
            ],
            [program("slurmctld"), "-D"],
            [program("slurmd"), "-D"],
        ):
            with open(folder / "daemons.log", "a") as log:
                daemons.append(
                    subprocess.Popen(command, env=os.environ | env, stdout=log, stderr=log)
                )
            time.sleep(1)
        wait_for(lambda: "idle" in cluster.call(["sinfo"], env=env).stdout)
        yield env
    finally:
        for daemon in reversed(daemons):
            daemon.terminate()
            daemon.wait(30)


def wait_for(condition):
    for _ in range(3000):
        if found := condition():
            return found
        time.sleep(0.05)
    pytest.fail("timed out")


def test_slurm_recovers_from_a_cancelled_job_and_gives_the_local_bytes(project, config, slurm):
    local = Project(project.folder / "local")
    local.snakemake(config)
    command = project.command(
        config, "--profile", str(ROOT / "profiles/slurm"), "--seconds-between-status-checks=1"
    )
    with open(project.folder / "output", "w") as output:
        run = subprocess.Popen(
            command, cwd=project.folder, env=os.environ | slurm, stdout=output, stderr=output
        )
    try:
        running = ["squeue", "--noheader", "--states=RUNNING", "--format=%i %m %k"]
        job, memory, _ = wait_for(
            lambda: [
                line
                for line in project.call(running, env=slurm).stdout.splitlines()
                if "shard" in line
            ]
        )[0].split()
        project.call(["scancel", job], env=slurm)
        assert run.wait(900) == 0, (project.folder / "output").read_text()
    finally:
        run.kill()
    assert project.tokenizer_files() == local.tokenizer_files()
    every = project.call([*running, "--states=all"], env=slurm).stdout.splitlines()
    assert not any(stage in line for line in every for stage in ("sample", "export", "report"))
    assert {line.split()[1] for line in every if "shard" in line} == {
        memory,
        f"{2 * int(memory[:-1])}M",
    }
