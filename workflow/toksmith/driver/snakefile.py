"""What the Snakefile calls. It gives the rules their files and resources, from the plan.

Snakemake parses a Snakefile before it says whether it will execute, and a module gets no `onstart`.
So nothing is written until the first input function is called. By then that is known.
"""

import atexit
import contextlib
import gc
import os
import re
import shlex
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from toksmith.config.files import SelectedSettings, select_settings
from toksmith.driver.console import Console
from toksmith.driver.locks import isolate_locks
from toksmith.errors import ToksmithError
from toksmith.process import collector_paused
from toksmith.runtime.failures import describe_full_disk, is_out_of_space
from toksmith.runtime.plan import JobFile, JobId, Plan, PlannedJob
from toksmith.runtime.session import Session, due_jobs, write_job_files
from toksmith.runtime.warm_start import serving
from toksmith.runtime.workspace import Workspace
from toksmith.stages.export import ALWAYS_EXPORTED
from toksmith.stages.memory import memory_of
from toksmith.store.digests import read_json
from toksmith.tokenizer.locating import FOLDER_FILES

# Snakemake gives no types for these.
Workflow = Any
Rule = Any
Wildcards = Any

_RUN_JOB = str(Path(__file__).parents[1] / "run_job.py")
_DEFAULT_RATE_LIMIT = (100, 1)  # Jobs, and seconds.
_runs: dict[tuple[int, str], "Run"] = {}


def open_run(workflow: Workflow, config: Mapping[str, object], demo: str) -> "Run":
    """Each `use rule` statement parses a module again, and all must share one run."""
    key = id(workflow), repr(config)
    if key not in _runs:
        with _ending_with_the_message():
            _require_supported_options(workflow)
            files = list(map(Path, workflow.configfiles))
            _runs[key] = Run(workflow, select_settings(config, files, Path(demo)))
    return _runs[key]


def _require_supported_options(workflow: Workflow) -> None:
    """Refuse the options with which Snakemake would rewrite the paths that the plan uses."""
    if workflow.storage_settings.default_storage_provider:
        raise ToksmithError(
            "--default-storage-provider is not supported: the store and the results need a shared "
            "file system. Remove the option. A corpus's `path` may still be an s3:// or gs:// URI."
        )
    if workflow.modifier.path_modifier.prefix:
        raise ToksmithError(
            "The module's `prefix` is not supported. Remove it, and set `results` in its config."
        )


class Run:
    def __init__(self, workflow: Workflow, selected: SelectedSettings) -> None:
        settings, self._is_demo = selected
        self._workflow, self._folder = workflow, os.getcwd()
        self._is_module = not workflow.modifier.is_main_snakefile()
        self._files: dict[JobId, JobFile] = {}
        self._at_close = contextlib.ExitStack()
        if workflow.is_main_process:
            self.plan = self._planned(settings)
            self._console = Console(workflow, self.plan, is_module=self._is_module)
        else:  # A cluster job takes the main process's plan, and never walks the corpus.
            results = os.path.expanduser(str(settings.get("results") or "results"))
            self.plan = read_json(Workspace.of_results(results).plan_file, Plan)
        self.workspace = Workspace.of_results(self.plan.results)

    def jobs(self, stage: str) -> "Jobs":
        return Jobs(self, stage)

    def result(self, name: str) -> str:
        return str(Path(self.plan.results, name))

    def outputs(self, rule: Rule) -> list[str]:
        """Of all of a rule's jobs."""
        return _outputs_of(rule, (job.id for job in self.plan.jobs))

    @property
    def optional_files(self) -> str:
        """An expression for the files that only some tokenizers have."""
        return _one_of(name for name in FOLDER_FILES if name not in ALWAYS_EXPORTED)

    def python(self, _wildcards: Wildcards) -> str:
        """The command that runs a job."""
        methods = self._workflow.deployment_settings.deployment_method
        python = "python" if any(method.name == "CONDA" for method in methods) else sys.executable
        return shlex.join([python, "-P", _RUN_JOB])

    @cached_property
    def job_files(self) -> dict[JobId, Path]:
        """Asking for them starts the run, if Snakemake is going to execute."""
        workflow = self._workflow
        paths = {job.id: self.workspace.job_file(job.id) for job in self.plan.jobs}
        if not workflow.is_main_process:
            return paths
        with _ending_with_the_message(self.plan):
            if workflow.executor_plugin and not (workflow.dryrun or workflow.touch):
                self._start()
                return paths
            # A dry run, --touch, --dag and the like leave the real files to any live run.
            scratch = tempfile.TemporaryDirectory(prefix="toksmith-")
            atexit.register(scratch.cleanup)
            due, elsewhere = due_jobs(self.plan), Workspace(scratch.name)
            write_job_files([self._files[job] for job in due], elsewhere)
        return paths | {job: elsewhere.job_file(job) for job in due}

    def _planned(self, settings: dict[str, object]) -> Plan:
        from toksmith.config.loading import validate
        from toksmith.stages.planning import plan

        with collector_paused():  # Listing makes objects by the million.
            planner = plan(validate(settings))
            gc.freeze()  # What exists by now stays, so later collections need not look at it.
        self._files = planner.files
        return planner.plan

    def _start(self) -> None:
        workflow = self._workflow
        session = Session(self.plan, self._files, self._forced(), is_demo=self._is_demo)
        self._console.watch_signals()
        atexit.register(self._close, session)
        isolate_locks(workflow.persistence, self.workspace.folder)
        if session.follows_a_killed_run:  # Do what --rerun-incomplete would.
            workflow.dag_settings.force_incomplete = True
        is_plain = not (self._is_module or workflow.deployment_settings.deployment_method)
        if session.due and workflow.local_exec and is_plain and sys.platform == "linux":
            socket = self.workspace.socket_file
            self._at_close.enter_context(serving(socket, [sys.executable, "-P", _RUN_JOB]))
        limit = workflow.scheduling_settings.max_jobs_per_timespan
        is_default = limit and (limit.max_jobs, limit.timespan) == _DEFAULT_RATE_LIMIT
        if workflow.local_exec and is_default and not self._is_module:
            # The limit protects a cluster's queue. Here it would only add a second at exit.
            workflow.scheduling_settings.max_jobs_per_timespan = None

    def _close(self, session: Session) -> None:
        with contextlib.chdir(self._folder):  # Snakemake has left any --directory by now.
            self._at_close.close()
            self._console.conclude(session)

    def _forced(self) -> list[JobId]:
        """The jobs that --forcerun, --force or --forceall name."""
        dag = self._workflow.dag
        patterns = {str(output) for rule in dag.forcerules for output in rule.output}
        files = set(map(str, dag.forcefiles))
        return [
            job.id
            for job in self.plan.jobs
            if self.jobs(job.id.stage).record in patterns
            or str(self.workspace.record_file(job.id)) in patterns | files
            or files.intersection(map(self.result, job.results))
        ]


class Jobs:
    """The planned jobs of one stage, as the parts of its rule."""

    def __init__(self, run: Run, stage: str) -> None:
        self._run, self._stage = run, stage
        self._jobs = {job.id.name: job for job in run.plan.jobs if job.id.stage == stage}
        name = "all" if stage in ("holdout", "report", "check") else "{name}"  # One job each.
        self.record = str(run.workspace.record_file(f"{stage}/{name}"))
        self.log = run.result(f"logs/{stage}/{name}.log")

    @property
    def names(self) -> str:
        """An expression for the wildcard, which leaves other names to the user's own rules."""
        return _one_of(self._jobs)

    def job_file(self, wildcards: Wildcards) -> str:
        return str(self._run.job_files[self._job(wildcards).id])

    def needs(self, rule: Rule) -> Callable[[Wildcards], list[str]]:
        """The outputs of those of an earlier rule's jobs that a job needs."""
        return lambda wildcards: _outputs_of(rule, self._job(wildcards).needs)

    def records(self, stage: str) -> Callable[[Wildcards], list[str]]:
        """The same for a rule that is defined later, whose records must stand for its outputs."""
        record_file = self._run.workspace.record_file
        return lambda wildcards: [
            str(record_file(job)) for job in self._job(wildcards).needs if job.stage == stage
        ]

    def threads(self, wildcards: Wildcards) -> int:
        return self._job(wildcards).resources.threads

    def mem_mb(self, wildcards: Wildcards, threads: int, attempt: int) -> int:
        """It doubles on each retry, as the time does. Snakemake asks again at its turn."""
        job = self._job(wildcards)
        return memory_of(job, threads, self._run.plan, self._run.workspace) << attempt - 1

    def runtime(self, wildcards: Wildcards, attempt: int) -> int:
        return self._job(wildcards).resources.runtime << attempt - 1

    def _job(self, wildcards: Wildcards) -> PlannedJob:
        return self._jobs[wildcards.get("name", "all")]


def _outputs_of(rule: Rule, jobs: Iterable[JobId]) -> list[str]:
    stage = Path(rule.output.record).parent.name
    names = [job.name for job in jobs if job.stage == stage]
    return [str(output).replace("{name}", name) for name in names for output in rule.output]


def _one_of(names: Iterable[str]) -> str:
    return "|".join(map(re.escape, names)) or "(?!)"


@contextlib.contextmanager
def _ending_with_the_message(plan: Plan | None = None) -> Iterator[None]:
    """Snakemake would wrap the error in a traceback."""
    try:
        yield
    except (ToksmithError, OSError) as error:
        message = str(error)
        if plan and is_out_of_space(error):
            message = describe_full_disk(plan.store, plan.results)
        print(message, file=sys.stderr)
        sys.exit(1)
