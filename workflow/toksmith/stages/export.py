"""Assemble one tokenizer, write it in every format that can hold it, and check each."""

from pathlib import Path

import msgspec

from toksmith.export.formats import EXPORTS
from toksmith.recipe.portable import PortableRecipe
from toksmith.resources import Resources, to_serialise
from toksmith.runtime.plan import JobId, Planner
from toksmith.runtime.replacement import archive_if_ids_differ
from toksmith.runtime.runner import Runner
from toksmith.stages import holdout, train
from toksmith.store.artifacts import StoredFile
from toksmith.store.code import CodeVersion
from toksmith.store.digests import digest_json, read_json
from toksmith.tokenizer.locating import OLD_IDS
from toksmith.tokenizer.stored import StoredTokenizer, TokenizerFacts, TokenizerOutput
from toksmith.training.models.adapted import LARGE_BASE

ALWAYS_EXPORTED = ("tokenizer.json", "tokenizer_config.json", "manifest.json")


class Job(msgspec.Struct, frozen=True):
    tokenizer: str
    recipe: PortableRecipe  # With this tokenizer's one `vocab_size`.
    trained: JobId
    holdout: JobId
    base: JobId | None
    step_files: dict[str, str]  # Of its custom steps and chat template -> their digests, for `why`.


class Request(msgspec.Struct, frozen=True):
    recipe: PortableRecipe
    vocabulary: StoredFile
    checks: StoredFile
    sample_files: list[StoredFile]  # Only a WordPiece model's GGUF is checked against these.
    base: StoredTokenizer | None
    base_key: str | None  # Of an entry's folder, since its digest leaves out its chat template.
    base_facts: TokenizerFacts | None
    made_with: CodeVersion  # For the manifest, with the training's libraries too.
    tries_other_libraries: bool = True


def plan(planner: Planner, job: Job, settings: dict[str, object]) -> JobId:
    results = [f"tokenizers/{job.tokenizer}/{name}" for name in ALWAYS_EXPORTED]
    size = job.recipe.settings["vocab_size"]
    tokens = max(size if isinstance(size, int) else 0, LARGE_BASE if job.base else 0)
    resources = Resources(mem_mb=to_serialise(tokens))
    return planner.add(
        job.tokenizer, job, resources, results=results, settings=settings, imports=EXPORTS.values()
    )


def run(job: Job, runner: Runner) -> TokenizerOutput:
    learned = runner.output_of(job.trained, train.Output).tokenizers[job.tokenizer]
    base = runner.output_of(job.base, TokenizerOutput) if job.base else None
    held = runner.output_of(job.holdout, holdout.Output)
    sample_files = []
    if (base.facts.model if base else job.recipe.settings["model"]) == "wordpiece":
        sample_files = [*held.fit, *(held.texts[name].files[0] for name in held.holdout_names)]
    request = Request(
        job.recipe,
        learned.vocabulary,
        held.checks,
        sample_files,
        base=base.tokenizer if base else None,
        base_key=base.key if base and base.tokenizer.trained_here else None,
        base_facts=base.facts if base else None,
        made_with=CodeVersion(runner.code.digest, learned.libraries | runner.code.libraries),
    )
    made = runner.artifact(job.tokenizer, request, build)
    for path, digest in job.step_files.items():
        runner.note_source(path, digest)
    roles = job.recipe.settings["roles"], base.tokenizer.digest if base else None
    digest = digest_json([made.files["tokenizer.json"].digest, roles, job.recipe.steps])
    tokenizer = StoredTokenizer(
        digest, made.files, trained_here=True, recipe_steps=job.recipe.steps
    )
    tokenizer.require_recipe_steps(tokenizer.read())
    result_name = f"tokenizers/{job.tokenizer}"
    with runner.results.placing(result_name) as staged:
        for file in made.files.values():
            staged.copy(file)
        old_directory = runner.results.folder / result_name
        archive_path = archive_if_ids_differ(old_directory, staged.folder, runner.store)
    if archive_path:
        runner.workspace.record_replacement(job.tokenizer, archive_path)
    old_ids = None if job.recipe.settings["like"] else made.files.get(OLD_IDS)
    return TokenizerOutput(tokenizer, made.result, made.key, made.libraries, learned.uses, old_ids)


def build(request: Request, folder: Path) -> TokenizerFacts:
    from toksmith.export.folder import Provenance, write_folder
    from toksmith.training.blueprint import blueprint_of
    from toksmith.training.vocabulary import Vocabulary

    blueprint = blueprint_of(request.recipe.recipe(), request.base)
    vocabulary = msgspec.json.decode(request.vocabulary.checked().read_bytes(), type=Vocabulary)
    inputs = {"vocabulary": request.vocabulary.digest, "check texts": request.checks.digest}
    if request.base:
        inputs["base"] = request.base.digest
    samples = read_json(request.checks.checked(), list[str])
    provenance = Provenance(inputs, request.made_with, request.base_facts)
    return write_folder(
        folder,
        request.recipe,
        blueprint,
        vocabulary,
        samples,
        provenance,
        sample_files=[file.checked() for file in request.sample_files],
        tries_other_libraries=request.tries_other_libraries,
    )
