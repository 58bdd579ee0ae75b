"""Archive a tokenizer that a run replaces with one whose ids differ, and report the replacement."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from toksmith.runtime.lineage import find_last_causes
from toksmith.runtime.workspace import Workspace
from toksmith.store.digests import digest_file, read_json_if_whole
from toksmith.store.store import FORMAT, Origin, Store
from toksmith.tokenizer.locating import tokenizer_files_in

_MAX_CAUSES = 3


def archive_if_ids_differ(old_directory: Path, new_directory: Path, store: Store) -> Path | None:
    """Copy the old tokenizer to a store entry of age zero, and return that entry's path.

    A copy is needed because the entry that it was exported from may be gone or in another store.
    """
    if not (old_directory / "tokenizer.json").is_file():
        return None
    digests = {
        name: digest_file(old_directory / name) for name in tokenizer_files_in(old_directory)
    }
    is_same_export = digests.get("manifest.json") == digest_file(new_directory / "manifest.json")
    if is_same_export or _read_id_settings(old_directory) == _read_id_settings(new_directory):
        return None

    def copy_files(entry_directory: Path) -> None:
        for name in digests:
            shutil.copyfile(old_directory / name, entry_directory / name)

    origin = Origin(FORMAT, "replaced", code="", libraries={}, settings={}, inputs=digests)
    entry = store.find(origin) or store.build(origin, copy_files, replace=False)
    return store.path(entry.key)


def _read_id_settings(directory: Path) -> object:
    """Read everything that determines a tokenizer's ids, without running its custom steps."""
    spec = read_json_if_whole(directory / "tokenizer.json", dict[str, object]) or {}
    manifest = read_json_if_whole(directory / "manifest.json", dict[str, object]) or {}
    step_sources = [path.read_bytes() for path in directory.glob("custom_pre_tokenizer.py")]
    return spec | {"decoder": None}, manifest.get("roles"), step_sources


def describe_replacements(workspace: Workspace, results_directory: Path) -> Iterator[str]:
    """Yield two lines for each tokenizer that the latest run replaced."""
    for name, archive_path in workspace.read_replacements().items():
        causes = find_last_causes(workspace, name) or ["no history of the earlier run was found"]
        if len(causes) > _MAX_CAUSES:
            causes[_MAX_CAUSES:] = [f"`toksmith why {name}` lists the other causes"]
        directory = results_directory / "tokenizers" / name
        yield f"Replaced:   {directory} now has different ids: {'; '.join(causes)}."
        yield f"            `toksmith gc` keeps the previous one for 30 days, in {archive_path}"
