"""Spare local jobs their imports, which take longer than the work of most.

One process imports what jobs need, and forks a copy of itself for each. Snakemake still starts
every job: run_job.py hands over its arguments, environment and log, and waits for the exit status.
If nothing takes the job, run_job.py runs it itself.

    run_job.py  -- its three streams, then (arguments, folder, environment) -->  the copy
                <--        one byte at once, and later the exit status     --
"""

import fcntl
import importlib
import marshal
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

# In the order in which jobs need them. None may start a thread, which a fork would lose.
PRELOADED = (
    *("runtime.execute", "corpus.readers.documents", "corpus.sampling.inventory"),
    *("stages.planning", "corpus.sampling.mixing", "evaluation.profile", "words.combining"),
    *("training.train", "training.blueprint", "export.folder", "evaluation.measure"),
    *("tokenizer.bulk", "evaluation.samples", "evaluation.table", "report.page", "report.sheets"),
)


@contextmanager
def serving(address: Path, run_job: list[str]) -> Iterator[None]:
    """The process ends with this context, or with this process, which closes its input."""
    server = None
    with (
        socket.socket(socket.AF_UNIX) as listener,
        suppress(OSError),
    ):  # Some disks have no sockets.
        listener.bind(str(address))
        address.chmod(0o600)
        listener.listen(1024)
        server = subprocess.Popen(
            [*run_job, "--serve", str(listener.fileno())],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
        )
    yield
    address.unlink(missing_ok=True)
    if server:
        server.kill()
        server.communicate()


def serve(descriptor: int, before_job: Callable[[str], None]) -> NoReturn:
    """Each forked process calls `before_job` with the path of its job file."""
    listener, began, waiting = socket.socket(fileno=descriptor), time.time(), list(PRELOADED)
    on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # Copies that end then need no reaping.
    importlib.import_module(f"toksmith.{waiting.pop(0)}")
    while True:
        ready, _, _ = select.select([listener, sys.stdin], [], [], 0 if waiting else None)
        if not ready:
            importlib.import_module(f"toksmith.{waiting.pop(0)}")
            continue
        if sys.stdin in ready or _code_changed_since(began):
            os._exit(0)
        connection, _ = listener.accept()
        if not os.fork():
            listener.close()
            signal.signal(signal.SIGINT, on_interrupt)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            _run(connection, before_job)
        connection.close()


def _code_changed_since(began: float) -> bool:
    """A job's key is made from the files as they are now, so it may not run what they were."""
    files = (vars(module).get("__file__") for module in list(sys.modules.values()))
    return any(
        os.stat(file).st_ctime > began - 0.1 for file in files if file and os.path.isabs(file)
    )


def _run(connection: socket.socket, before_job: Callable[[str], None]) -> NoReturn:
    from toksmith.runtime.execute import execute

    started = time.time()
    for stream, descriptor in enumerate(socket.recv_fds(connection, 1, 3)[1]):
        os.dup2(descriptor, stream)
        os.close(descriptor)
    (job_file, record, threads), folder, environment = marshal.load(connection.makefile("rb"))
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None  # Snakemake sets TMPDIR for each job.
    before_job(job_file)

    # If run_job.py is killed, the socket closes and SIGIO ends this process, even within a kernel.
    fcntl.fcntl(connection, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(connection, fcntl.F_SETFL, os.O_ASYNC)
    connection.sendall(b"T")
    connection.sendall(bytes([execute(Path(job_file), Path(record), int(threads), started)]))
    os._exit(0)
