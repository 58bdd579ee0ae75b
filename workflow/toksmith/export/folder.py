"""An exported tokenizer's folder, and its manifest."""

from pathlib import Path

import msgspec

from toksmith.export.checks import find_inherited_losses, write_formats
from toksmith.export.trained import Trained
from toksmith.recipe.portable import PortableRecipe
from toksmith.store.code import CodeVersion
from toksmith.store.digests import digests_in, write_json, write_sealed
from toksmith.tokenizer.custom_steps import file_name, tracked
from toksmith.tokenizer.engines.json import JsonEngine
from toksmith.tokenizer.locating import OLD_IDS
from toksmith.tokenizer.stored import TokenizerFacts
from toksmith.training.pipeline import losses
from toksmith.training.vocabulary import Blueprint, Vocabulary, assemble
from toksmith.words.components import Spec, all_ids, tokens_by_id


class Provenance(msgspec.Struct, frozen=True):
    inputs: dict[str, str]  # What it was made from -> its digest.
    code: CodeVersion
    base: TokenizerFacts | None


def write_folder(
    folder: Path,
    settings: PortableRecipe,
    blueprint: Blueprint,
    vocabulary: Vocabulary,
    samples: list[str],
    provenance: Provenance,
    *,
    sample_files: list[Path],
    tries_other_libraries: bool,
) -> TokenizerFacts:
    """Every format is checked on the `samples`."""
    recipe, lossy, notes = blueprint.recipe, losses(blueprint.recipe), list(vocabulary.notes)
    if settings.steps:
        notes.append("only `toksmith.load(..., trust_code=True)` runs its custom steps")
    for kind, step in settings.steps.items():
        (folder / file_name(kind)).write_text(step.source, encoding="utf-8", newline="")
    with tracked(settings.steps) as loaded:
        engine = JsonEngine.of_spec(assemble(blueprint, vocabulary), loaded)
        new_specials = []
        if blueprint.base:
            lossy += find_inherited_losses(engine, samples, has_other_losses=bool(lossy))
            old_ids = write_old_ids(blueprint.base, engine.spec, folder)
            new_specials = [token for token, n in engine.specials.items() if old_ids[n] is None]
        trained = Trained(
            recipe,
            engine,
            lossy,
            vocabulary.sentencepiece,
            settings.chat_template,
            blueprint.configuration,
            new_specials,
            samples,
            sample_files,
        )
        formats = write_formats(trained, folder, tries_other_libraries)
    if formats["tokenizer.gguf"].get("model") == "bert":
        notes.append(f"llama.cpp gives other ids for {formats['tokenizer.gguf']['differs_on']}")
    absent = {name: str(one["absent"]) for name, one in formats.items() if one.get("by_a_setting")}
    facts = TokenizerFacts(recipe.model, trained.stock.get_vocab_size(), lossy, notes, absent)
    manifest = {
        "made_by": "toksmith",
        "format": 2 if "pre_tokenizer" in settings.steps else 1,
        "model": facts.model,
        "vocab_size": facts.vocab_size,
        "roles": recipe.roles,
        "lossy": lossy,
        "notes": notes,
        "custom": {kind: step.class_name for kind, step in settings.steps.items()},
        "formats": formats,
        "settings": settings.settings,
        "base": provenance.base,
        "inputs": provenance.inputs,
        "code": provenance.code.digest,
        "libraries": provenance.code.libraries,
        "outputs": digests_in(folder),
    }
    write_sealed(folder / "manifest.json", manifest)
    return facts


def write_old_ids(base: Spec, spec: Spec, folder: Path) -> list[int | None]:
    """For each id, the base's id of the same token, or None."""
    old_ids = list(map(all_ids(base).get, tokens_by_id(spec)))
    write_json(folder / OLD_IDS, old_ids)
    return old_ids
