"""Write a whole model folder for one adapted tokenizer, from the weights of its base."""

from pathlib import Path

import msgspec

from toksmith.resources import Resources, to_serialise
from toksmith.runtime.plan import JobId, Planner
from toksmith.runtime.runner import Runner
from toksmith.stages.fetch import LocalFile, LocalFiles
from toksmith.tokenizer.stored import StoredTokenizer, TokenizerOutput
from toksmith.training.models.adapted import LARGE_BASE


class Job(msgspec.Struct, frozen=True):
    name: str
    tokenizer: JobId
    base: JobId  # The model's own tokenizer, also where another entry stands between.
    local: LocalFiles  # There are none for a Hub name.


class Output(msgspec.Struct, frozen=True):
    summary: str


class Request(msgspec.Struct, frozen=True):
    tokenizer: StoredTokenizer
    exported: str  # The key of its folder, whose files are copied.
    base: StoredTokenizer
    hub: str | None  # With the commit that the base came from.
    files: dict[str, LocalFile]


def plan(planner: Planner, job: Job, tokens: int) -> JobId:
    resources = Resources(mem_mb=1000 + to_serialise(max(tokens, LARGE_BASE)), runtime=120)
    return planner.add(job.name, job, resources, results=[f"models/{job.name}/manifest.json"])


def run(job: Job, runner: Runner) -> Output:
    new, base = (runner.output_of(name, TokenizerOutput) for name in (job.tokenizer, job.base))
    hub = f"{base.facts.hub}@{base.facts.revision}" if base.facts.hub else None
    request = Request(new.tokenizer, new.key, base.tokenizer, hub, job.local.digested(runner))
    made = runner.artifact(job.name, request, build)
    with runner.results.placing(f"models/{job.name}") as staged:
        for file in made.files.values():
            staged.share(file) if file.name.endswith(".safetensors") else staged.copy(file)
    untrained = f" ({made.result:,} new rows still need training)" if made.result else ""
    return Output(f"Model:      {runner.results.folder / 'models' / job.name}{untrained}")


def build(request: Request, folder: Path) -> int:
    from toksmith.export.model.folder import write_model
    from toksmith.export.model.source import model_files
    from toksmith.tokenizer.hub import Repository

    files = {name: Path(file.path) for name, file in request.files.items()}
    if request.hub:
        files = model_files(request.hub.partition("@")[0], Repository(request.hub).fetch_file)
    new_rows = write_model(files, request.base, request.tokenizer, folder)
    for file in request.files.values():
        file.require_unchanged(Path(file.path))
    return new_rows
