"""Decide which documents one dataset takes: for training, or whole and with no hold-out."""

from collections.abc import Container
from pathlib import Path

import msgspec

from toksmith.corpus.found import FoundShard
from toksmith.corpus.sampling.mix import Division, Mix, MixSettings, Taken, mix_of
from toksmith.resources import streaming
from toksmith.runtime.plan import JobId, Planner
from toksmith.runtime.runner import Runner
from toksmith.stages.discover import found_by
from toksmith.store.artifacts import StoredFile
from toksmith.store.digests import digest_json, write_json


class Job(msgspec.Struct, frozen=True):
    dataset: str
    settings: MixSettings
    corpora: list[str]  # Those that it may take from, by the names that planning knows.
    discovered: list[JobId]
    whole: bool = False  # For an encoding.


class Chosen(msgspec.Struct, frozen=True):
    """Of one shard."""

    choices: StoredFile
    corpora: dict[str, str]  # Group -> corpus.
    divisions: StoredFile | None  # Of its divided rows, in their order.
    digest: str  # Of its sources.
    bytes: int
    hashes: StoredFile | None  # Of whole documents.


class Output(msgspec.Struct, frozen=True):
    dataset: str
    taken: dict[str, Taken]  # By corpus.
    shards: dict[str, Chosen]  # By label, for the shards that give any document.


class Inventory(msgspec.Struct, frozen=True):
    """Of one shard; for an encoding, of all that share one document."""

    files: list[StoredFile]
    corpora: dict[int, str]  # By the group's number.
    file_size: int


class Request(msgspec.Struct, frozen=True):
    mix: Mix
    shards: list[Inventory]
    divisions: dict[str, Division]  # Of every corpus that has one, also outside this dataset.
    whole: bool


def plan(planner: Planner, job: Job, size: int, settings: dict[str, object]) -> JobId:
    resources = streaming(size, 500)._replace(threads=1)
    name = f"{job.dataset}@whole" if job.whole else job.dataset
    return planner.add(name, job, resources, settings={f"datasets.{job.dataset}": settings})


def run(job: Job, runner: Runner) -> Output:
    found = found_by(runner, job.discovered)
    for name in job.corpora:
        found.require_text(name)
    entries = {n: c.listed.entry for n, c in found.corpora.items() if c.listed.name in job.corpora}
    mix = mix_of(job.settings, entries, check_all=False)
    names: dict[str, dict[int, str]] = {}
    for name in mix.corpora:
        for shard, group in found.corpora[name].places:
            names.setdefault(shard.label, {})[group] = name
    sources = [[shard] for theirs in found.shards.values() for shard in theirs]
    sources = [s for s in (found.whole_sources() if job.whole else sources) if _first_in(s, names)]
    inventories = [
        Inventory(
            [shard.files["inventory.arrow"] for shard in source if shard.groups],
            names[_first_in(source, names)],
            0 if job.whole else source[0].file_size,
        )
        for source in sources
    ]
    request = Request(mix, inventories, {} if job.whole else found.divisions, job.whole)
    made, chosen = runner.artifact(runner.file.id.name, request, build), {}
    for index, source in enumerate(sources):
        if file := made.files.get(f"{index}.choices"):
            groups = next(shard.groups for shard in source if shard.groups)
            chosen[source[0].label] = Chosen(
                file,
                {groups[group].name: name for group, name in inventories[index].corpora.items()},
                made.files.get(f"{index}.divisions.json"),
                digest_json([shard.digest for shard in source]),
                sum(shard.bytes for shard in source),
                made.files.get(f"{index}.hashes"),
            )
    return Output(job.dataset, made.result, chosen)


def _first_in(source: list[FoundShard], labels: Container[str]) -> str:
    return next((shard.label for shard in source if shard.label in labels), "")


def build(request: Request, folder: Path) -> dict[str, Taken]:
    import numpy as np

    from toksmith.corpus.sampling.batches import by_group
    from toksmith.corpus.sampling.mixing import select
    from toksmith.corpus.sampling.selection import (
        DivisionTable,
        Selection,
        copies_in,
        list_divided_ranks,
    )
    from toksmith.corpus.sampling.whole import write_whole_inventory

    selections, divisions = [], DivisionTable(request.divisions.values())
    for index, shard in enumerate(request.shards):
        inventories, path = [file.checked() for file in shard.files], folder / f"{index}.choices"
        inventory = folder / f"{index}.whole" if request.whole else inventories[0]
        if request.whole:
            write_whole_inventory(inventories, inventory, folder / f"{index}.hashes")
        groups = by_group(inventory)
        with open(path, "wb") as file:  # Written out, since a full disk would kill a mapped write.
            file.write(bytes(sum(group.rows for group in groups.values())))
        selections += [
            Selection(
                name, groups[group], shard.file_size, path, name in request.divisions, divisions
            )
            for group, name in shard.corpora.items()
        ]
    taken = select(request.mix, sorted(selections, key=lambda one: one.corpus), folder)
    for index, shard in enumerate(request.shards):
        choices = np.fromfile(path := folder / f"{index}.choices", np.uint8)
        if not copies_in(choices).any():  # Its sources need not be read again.
            path.unlink()
        elif ranks := list_divided_ranks(shard.files[0].location, choices):
            shard_divisions = [divisions.by_rank[rank] for rank in ranks]
            write_json(folder / f"{index}.divisions.json", shard_divisions)
    for path in folder.glob("*.whole"):
        path.unlink()
    return taken
