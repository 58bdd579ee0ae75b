"""Put a dataset's shards into the results, with the manifest that stands for them."""

import msgspec

from toksmith.runtime.plan import JobId, Planner
from toksmith.runtime.runner import Runner
from toksmith.stages import shard


class Job(msgspec.Struct, frozen=True):
    dataset: str
    shards: list[JobId]


def plan(planner: Planner, job: Job) -> JobId:
    return planner.add(job.dataset, job, results=[f"datasets/{job.dataset}/manifest.json"])


def run(job: Job, runner: Runner) -> None:
    shards = [one for name in job.shards for one in runner.output_of(name, shard.Output).shards]
    files = {f"{one.stem}.arrow": one.file for one in shards}
    runner.results.place_shards(f"datasets/{job.dataset}", files)
