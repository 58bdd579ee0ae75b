"""Put into words why a job failed, with the remedy. A killed job cannot do that for itself."""

import errno
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

import msgspec

from toksmith.errors import NO_SPACE_ERRNOS, ToksmithError
from toksmith.runtime.plan import JobFile, Plan, PlannedJob
from toksmith.runtime.results import log_of
from toksmith.runtime.workspace import Workspace
from toksmith.store.digests import read_json_if_whole

_NEARLY_FULL = 1 << 20  # Bytes.
_LESS_MEMORY = (
    "Lower the dataset's `budget` or --cores, or give the job more memory "
    "(--set-resources {stage}:mem_mb=N on a cluster)."
)


def is_out_of_space(error: BaseException) -> bool:
    # Arrow passes on the system's message, and not always its errno.
    return any(os.strerror(number) in str(error) for number in NO_SPACE_ERRNOS)


def cause_of_exception(failure: BaseException, job: JobFile) -> str:
    text = str(failure)
    if is_out_of_space(failure):
        return describe_full_disk(job.store, job.results)
    if isinstance(failure, ToksmithError):
        return text
    if isinstance(failure, KeyboardInterrupt):
        return "It was interrupted by SIGINT. Run again to resume."
    if isinstance(failure, OSError) and failure.errno in (errno.EACCES, errno.EROFS):
        return f"{failure.filename}: {failure.strerror}. Check its permissions and run again."
    if isinstance(failure, MemoryError):
        return f"It ran out of memory. {_LESS_MEMORY.format(stage=job.id.stage)}"
    if "Onig" in text:
        return (
            f"The split pattern backtracks too much on this text ({text}). Rewrite `pattern` so "
            "that no text can match in many ways, as it can in (a+)+ or (a|aa)+."
        )
    log = Path(job.results, log_of(job.id))
    return f"{type(failure).__name__}: {text} (the traceback is in {log})"


def cause_of_failed_job(job: PlannedJob, workspace: Workspace, plan: Plan) -> str:
    status = workspace.status(job.id)
    if signal_name := workspace.find_fatal_signal(job.id):
        return (
            f"It was terminated by {signal_name}, as happens at a cluster's time limit or on "
            "`kill`. Run again to resume; for more time, add --set-resources "
            f"{job.id.stage}:runtime=MINUTES."
        )
    if status and status.error:
        return status.error
    if full := cause_if_disk_is_full(plan):
        return full
    log = Path(plan.results, log_of(job.id))
    lines = log.read_text(errors="replace").strip().splitlines() if log.is_file() else []
    said = f' The last line of {log} is "{lines[-1]}".' if lines else ""
    if not status or status.ended:
        return f"Its process failed to start or to exit.{said} Add -p for Snakemake's messages."
    return (
        f"It was killed after {status.seconds:.0f} s, when it held {status.peak_mb:,} MB.{said} "
        "The usual cause is a lack of memory, or a cluster's time limit. "
        + _LESS_MEMORY.format(stage=job.id.stage)
    )


def cause_if_disk_is_full(plan: Plan) -> str | None:
    if any(free < _NEARLY_FULL for free in _free_bytes((plan.store, plan.results, "."))):
        return describe_full_disk(plan.store, plan.results)
    return None


def _free_bytes(folders: Iterable[str]) -> list[int]:
    return [shutil.disk_usage(folder).free for folder in folders if os.path.isdir(folder)]


def describe_full_disk(store: str, results: str) -> str:
    return (
        f"No space is left for the store {store} or for {results}. "
        "Free some (see `toksmith gc`), or set `store` to a larger disk, and run again."
    )


class _Formats(msgspec.Struct):
    formats: dict[str, dict[str, object]]


def cause_of_absent_file(path: Path) -> str:
    """For a file that a rule asked for, and that this tokenizer cannot have."""
    manifest = read_json_if_whole(path.with_name("manifest.json"), _Formats) or _Formats({})
    facts = manifest.formats.get("vocab.json" if path.name == "merges.txt" else path.name, {})
    why = f": {facts['absent']}" if "absent" in facts else ""
    return f"Error: {path.parent.name} has no {path.name}{why}. Ask for its tokenizer.json instead."
