"""Fail the run if a figure misses `evaluation.require`. The results stay."""

from typing import TYPE_CHECKING

import msgspec

from toksmith.errors import ToksmithError
from toksmith.evaluation.gates import Gate
from toksmith.runtime.plan import JobId, Planner
from toksmith.runtime.runner import Runner
from toksmith.stages import report

if TYPE_CHECKING:
    from toksmith.config.config import Config


class Job(msgspec.Struct, frozen=True):
    report: JobId


def gates_of(config: "Config") -> list[Gate]:
    families, gates = config.families, []
    names = [*families, *config.evaluation.references]
    for requirement in config.evaluation.require:
        wanted = requirement.tokenizers or list(families) or names
        chosen = [name for name in names if name in wanted or families.get(name) in wanted]
        gates.append(Gate(**requirement.model_dump(exclude={"tokenizers"}), tokenizers=chosen))
    return gates


def plan(planner: Planner, job: Job) -> JobId:
    return planner.add("all", job)


def run(job: Job, runner: Runner) -> None:
    if missed := runner.output_of(job.report, report.Output).misses:
        raise ToksmithError("evaluation.require is not met:\n  " + "\n  ".join(missed))
