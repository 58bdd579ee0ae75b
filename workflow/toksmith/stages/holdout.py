"""Gather each corpus's held-out text, and profile it and the evaluation texts."""

import json
from functools import cache
from pathlib import Path

import msgspec

from toksmith.corpus.found import Found
from toksmith.corpus.sampling.mix import FIT_BYTES, Division
from toksmith.evaluation.measurement import EvaluationText, TextProfile
from toksmith.process import map_in_threads
from toksmith.resources import Resources
from toksmith.runtime.plan import JobId, Planner, file_safe
from toksmith.runtime.runner import Runner
from toksmith.stages.discover import found_by
from toksmith.store.artifacts import Artifact, StoredFile

_CHECK_CHARACTERS = 100_000


class Job(msgspec.Struct, frozen=True):
    discovered: list[JobId]


class Output(msgspec.Struct, frozen=True):
    texts: dict[str, EvaluationText]
    listed_as: dict[str, str]  # Each text -> the name that planning knows.
    fit: list[StoredFile]  # Training text for the n-gram models.
    checks: StoredFile  # A little of each corpus, for the export's checks.
    holdout_names: list[str]  # The texts that are held out from a corpus.
    divided_names: list[str]  # Those that are pieces of the one document that the fallback divides.


class Gathered(msgspec.Struct, frozen=True):
    corpus: str
    groups: dict[int, int]  # A shard's place in the request -> this corpus's group in it.
    division: Division | None


class Request(msgspec.Struct, frozen=True):
    """For a corpus, or for all groups of one: of its shards' candidates, those of lowest rank."""

    corpora: list[Gathered]
    shards: list[dict[str, StoredFile]]
    heldout_bytes: int | None  # None for an evaluation text, which is taken whole.
    fit_bytes: int
    fallback_ranks: list[int]  # Of the documents that any corpus's fallback holds out.
    # The inventories and groups in which the fallback trains on documents that the hash holds out.
    # No other corpus may evaluate its copies of those.
    overridden: list[tuple[StoredFile, int]]


class ChecksRequest(msgspec.Struct, frozen=True):
    samples: list[StoredFile]


def plan(planner: Planner, job: Job) -> JobId:
    return planner.add("all", job, Resources(runtime=30), results=["heldout/manifest.json"])


def run(job: Job, runner: Runner) -> Output:
    found = found_by(runner, job.discovered)
    for name in found.shards:
        found.require_text(name)
    in_training = [name for name, c in found.corpora.items() if not c.listed.is_evaluation_text]

    requests = {name: _request(found, name, len(in_training)) for name in found.shards}

    def gather(name: str) -> Artifact[list[TextProfile]]:
        return runner.artifact(name, requests[name], build)

    texts, fit = {}, {}
    for request, made in zip(requests.values(), map_in_threads(gather, requests), strict=True):
        for number, profile in enumerate(made.result):
            name = request.corpora[number].corpus
            if profile.documents:
                texts[name] = EvaluationText.of(profile, made.files, f"{number}.")
            if file := made.files.get(f"{number}.fit.arrow"):
                fit[name] = file
    held = {name: texts[name].files[0] for name in in_training if name in texts}
    runner.results.place_shards("heldout", {f"{file_safe(n)}.arrow": f for n, f in held.items()})
    samples = [held.get(name) or fit[name] for name in in_training]
    checks = runner.artifact("export checks", ChecksRequest(samples), build_checks)
    return Output(
        {name: texts[name] for name in (*held, *sorted(texts))},
        {name: corpus.listed.name for name, corpus in found.corpora.items()},
        [fit[name] for name in sorted(fit)],
        checks.files["checks.json"],
        holdout_names=list(held),
        divided_names=[name for name, division in found.divisions.items() if division.rest],
    )


def _request(found: Found, name: str, corpora_in_training: int) -> Request:
    shards = found.shards[name]
    listed, places = shards[0].listed, {shard.label: place for place, shard in enumerate(shards)}
    corpora = [
        Gathered(
            own,
            {places[shard.label]: group for shard, group in corpus.places},
            found.divisions.get(own),
        )
        for own, corpus in found.corpora.items()
        if corpus.listed.name == name
    ]
    files = [{n: file for n, file in s.files.items() if n != "inventory.arrow"} for s in shards]
    if listed.is_evaluation_text:
        return Request(corpora, files, None, 0, fallback_ranks=[], overridden=[])
    return Request(
        corpora,
        files,
        listed.holdout.most_bytes,
        FIT_BYTES // corpora_in_training,
        fallback_ranks=sorted({division.rank for division in found.divisions.values()}),
        overridden=[
            (shard.files["inventory.arrow"], group)
            for corpus in found.divisions
            for shard, group in found.corpora[corpus].places
            if shard.groups[group].held_bytes
        ],
    )


def build(request: Request, folder: Path) -> list[TextProfile]:
    """For the nth corpus it writes n.text.arrow, n.fit.arrow and the files of a profile."""
    import numpy as np

    from toksmith.arrays import batch_writer, labelled, read_texts
    from toksmith.corpus.sampling.batches import GroupBatches, by_group
    from toksmith.corpus.sampling.heldout import (
        Candidates,
        collect_hash_held_ranks,
        heldout_and_fit,
    )
    from toksmith.evaluation.profile import write_profile

    shards = [{name: by_group(file.checked()) for name, file in s.items()} for s in request.shards]

    def batches(corpus: Gathered, name: str) -> list[GroupBatches]:
        found = (shards[place].get(name, {}).get(group) for place, group in corpus.groups.items())
        return [one for one in found if one]

    fallback_ranks = np.array(request.fallback_ranks, np.uint64)
    read_inventory = cache(lambda file: by_group(file.checked()))
    trained_ranks = collect_hash_held_ranks(
        read_inventory(file)[group] for file, group in request.overridden
    )
    profiles = []
    for number, corpus in enumerate(request.corpora):
        text_file = folder / f"{number}.text.arrow"
        with (
            batch_writer(text_file) as write,
            batch_writer(folder / f"{number}.fit.arrow") as write_fit,
        ):
            if request.heldout_bytes is None:
                for batch in (batch for shard in batches(corpus, "whole.arrow") for batch in shard):
                    write({"text": batch["text"]})
            else:
                held, fit = heldout_and_fit(
                    Candidates(
                        batches(corpus, "heldout.arrow"), request.heldout_bytes, trained_ranks
                    ),
                    Candidates(batches(corpus, "fit.arrow"), request.fit_bytes, fallback_ranks),
                    corpus.division,
                )
                write(labelled(corpus.corpus, held))
                write_fit(labelled(corpus.corpus, fit))
        profiles.append(
            write_profile(read_texts(filter(Path.exists, [text_file])), folder, f"{number}.")
        )
    return profiles


def build_checks(request: ChecksRequest, folder: Path) -> None:
    from toksmith.arrays import read_texts

    samples = []
    for file in request.samples:
        left = _CHECK_CHARACTERS // len(request.samples) + 1000
        for text in next(read_texts([file.checked()]))[:200]:
            samples.append(text.as_py()[: min(left, 5000)])
            if (left := left - len(samples[-1])) <= 0:
                break
    (folder / "checks.json").write_text(json.dumps(samples))
