"""What every rule runs: python -P run_job.py JOB_FILE RECORD THREADS

It loads the package that it lies in, so a job runs the same code as the Snakefile that planned
it, also in a conda environment where Toksmith is not installed.
"""

import faulthandler
import marshal
import os
import signal
import socket
import sys
import time


def get_run_directory(job_file: str) -> str:
    return os.path.normpath(os.path.join(job_file, "../../../run"))


def record_fatal_signals(job_file: str) -> None:
    """On each signal, write a traceback to run/STAGE/NAME.json.SIGNAL, and then terminate.

    A Python handler would not run until a native call, such as a whole training, has returned.
    """
    prefix = os.path.join(get_run_directory(job_file), *job_file.split("/")[-2:])
    for fatal_signal in (signal.SIGTERM, signal.SIGHUP, signal.SIGXCPU):
        if signal.getsignal(fatal_signal) == signal.SIG_IGN:  # As under nohup.
            continue
        try:
            os.makedirs(os.path.dirname(prefix), exist_ok=True)
            flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
            descriptor = os.open(f"{prefix}.{fatal_signal.name}", flags, 0o666)
        except OSError:  # The job reports a full disk itself.
            return
        faulthandler.register(fatal_signal, descriptor, chain=True)


def hand_over(arguments: list[str]) -> int | None:
    """The job's exit status, if the process of runtime/warm_start.py takes it."""
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(os.path.join(get_run_directory(arguments[0]), "jobs.socket"))
            socket.send_fds(connection, [b"J"], [0, 1, 2])
            connection.sendall(marshal.dumps((arguments, os.getcwd(), dict(os.environ))))
            if not connection.recv(1):
                return None
        except OSError:
            return None
        while True:
            try:
                return (connection.recv(1) or b"\x01")[0]  # Nothing comes if it was killed.
            except KeyboardInterrupt:  # The terminal interrupts the job too, which then says so.
                connection.settimeout(2)


def run_here(arguments: list[str]) -> int:
    import importlib.util
    from pathlib import Path

    started = time.time() - time.process_time()
    faulthandler.enable()  # A crash in a library then leaves its place in the log.
    spec = importlib.util.spec_from_file_location(
        "toksmith", Path(__file__).with_name("__init__.py")
    )
    assert spec and spec.loader
    sys.modules["toksmith"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["toksmith"])

    from toksmith.process import trim_start_up

    trim_start_up()
    if arguments[0] == "--serve":
        from toksmith.runtime.warm_start import serve

        serve(int(arguments[1]), before_job=record_fatal_signals)

    from toksmith.runtime.execute import execute

    job_file, record, threads = arguments
    return execute(Path(job_file), Path(record), int(threads), started)


if __name__ == "__main__":
    status = None
    if sys.argv[1] != "--serve":
        record_fatal_signals(sys.argv[1])
        status = hand_over(sys.argv[1:])
    # Every file is closed by then. Tearing down Numba and Arrow would only take time.
    os._exit(run_here(sys.argv[1:]) if status is None else status)
