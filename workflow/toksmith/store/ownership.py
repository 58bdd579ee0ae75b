"""Toksmith replaces or removes only a file that it wrote and that is unedited.

Every result, of the workflow, a command or `save`, reaches its place through `install`. The caller
says what Toksmith wrote there before: a results folder keeps a ledger of that, and any other folder
has its manifest.
"""

import os
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from toksmith.errors import ToksmithError, explain_full_disk
from toksmith.store.digests import digest_file, is_sealed, read_json_if_whole, unique_name

Written = Mapping[str, Collection[str]]  # File's name -> the fingerprints that we gave it.
ANY_CONTENT = "any"  # The fingerprint of a log, which grows after it is noted.
_QUICK = re.compile(r"[0-9a-f]{32} \d+ -?\d+")


def fingerprint(path: Path) -> str | None:
    """A file's digest or a link's target. None if nothing is there."""
    if path.is_symlink():
        return f"link to {os.readlink(path)}"
    if path.is_file():
        return digest_file(path)
    return "no file" if path.exists() else None


def quick_fingerprint(path: Path, digest: str) -> str:
    """For a large file: while its size and time are as they were, it need not be read."""
    status = path.stat()
    return f"{digest} {status.st_size} {status.st_mtime_ns}"


def has_fingerprint(path: Path, known: Collection[str], *, thorough: bool = False) -> bool:
    quick = [mark for mark in known if _QUICK.fullmatch(mark)]
    is_a_file = bool(quick) and path.is_file() and not path.is_symlink()
    if is_a_file and not thorough and any(m == quick_fingerprint(path, m[:32]) for m in quick):
        return True
    return fingerprint(path) in {*known, *(mark[:32] for mark in quick)}


def is_ours(folder: Path, name: str, written: Written, *, thorough: bool = False) -> bool:
    """A file that is not there counts as ours, since nothing can be lost."""
    known, path = written.get(name, ()), folder / name
    if ANY_CONTENT in known or not os.path.lexists(path):
        return True
    return has_fingerprint(path, known, thorough=thorough)


def require_ours(folder: Path, names: Iterable[str], written: Written) -> None:
    theirs = sorted(name for name in set(names) if not is_ours(folder, name, written))
    if theirs:
        what = "was edited" if theirs[0] in written else "is there already"
        others = f" The same goes for {', '.join(theirs[1:6])}." if theirs[1:] else ""
        raise ToksmithError(
            f"{folder / theirs[0]} {what}, and would be lost.{others} "
            "Move or delete it, or write to another folder."
        )


@contextmanager
def staging(parent: Path) -> Iterator[Path]:
    """An empty folder to fill and `install`. `parent` must be on the destination's disk."""
    folder = parent / f".{unique_name()}"
    try:
        with explain_full_disk(parent.absolute()):
            folder.mkdir(parents=True)
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def install(
    staged: Path,
    folder: Path,
    written: Written,
    obsolete: Iterable[str] = (),
    before: Callable[[], None] = lambda: None,
) -> None:
    """Move the staged files into `folder`, and remove the `obsolete` ones that they do not replace.

    Nothing changes unless all of it may. Then `before` is called. Old files go before new ones
    come, so the two never mix.
    """
    new = sorted(os.listdir(staged))
    changed = [name for name in new if not _are_alike(folder / name, staged / name)]
    going = [*changed, *set(obsolete).difference(new)]
    require_ours(folder, going, written)
    before()
    folder.mkdir(parents=True, exist_ok=True)
    # A manifest is the proof for the files beside it, so it goes last and comes first.
    for name in sorted(going, key=_is_manifest):
        (folder / name).unlink(missing_ok=True)
    for name in sorted(changed, key=_is_manifest, reverse=True):
        shutil.move(staged / name, folder / name)


def _are_alike(old: Path, new: Path) -> bool:
    if not os.path.lexists(old) or old.lstat().st_size != new.lstat().st_size:
        return False
    if new.lstat().st_nlink > 1:  # A copy gives way to the store's own file, which takes no space.
        return os.path.samestat(old.lstat(), new.lstat())
    return fingerprint(old) == fingerprint(new)


def written_by_manifest(path: Path) -> Written:
    """What a manifest of ours vouches for: its `outputs`, and itself unless it was edited."""
    manifest = read_json_if_whole(path, dict[str, object]) if path.is_file() else None
    if not manifest or manifest.get("made_by") != "toksmith":
        return {}
    outputs = manifest.get("outputs")
    written = {name: [digest] for name, digest in outputs.items()} if type(outputs) is dict else {}
    unedited = "seal" not in manifest or is_sealed(manifest)  # Release 0.1.0 sealed none.
    return written | {path.name: [digest_file(path)] if unedited else []}


def _is_manifest(name: str) -> bool:
    return name.endswith("manifest.json")
