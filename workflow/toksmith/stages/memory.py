"""The memory that a job asks for at its turn, when earlier jobs have counted its words."""

from collections import Counter
from typing import TypeVar

from toksmith.runtime.plan import Plan, PlannedJob
from toksmith.runtime.workspace import Workspace
from toksmith.stages import combine, train
from toksmith.store.digests import from_json

Output = TypeVar("Output")


def memory_of(job: PlannedJob, threads: int, plan: Plan, workspace: Workspace) -> int:
    """In megabytes."""

    def outputs_of(stage: str, kind: type[Output]) -> list[Output]:
        """Of the jobs of that stage which this one needs. Empty until all are current."""
        digests = {other.id: other.digest for other in plan.jobs if other.id.stage == stage}
        records = {name: workspace.record(name) for name in job.needs if name in digests}
        current = [r for name, r in records.items() if r and r.digest == digests[name]]
        return [from_json(r.output, kind) for r in current] if len(current) == len(records) else []

    if not job.resources.a_word_byte:
        return job.resources.memory(threads)
    sizes: Counter[str] = Counter()  # Superword BPE holds its words and then its spans.
    for combined in outputs_of("combine", combine.Output):
        sizes[combined.counted] += combined.size
    for trained in outputs_of("train", train.Output):
        if trained.words:
            sizes["trained"] += trained.words.kept_bytes
    return job.resources.memory(threads, max(sizes.values(), default=None))
