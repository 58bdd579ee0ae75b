"""Recognize an archive whose members have been extracted next to it, so that they are read once."""

import json
from itertools import islice
from pathlib import PurePosixPath

import xxhash

from toksmith.corpus.listing.files import open_file
from toksmith.corpus.listing.names import File, LeftOut
from toksmith.corpus.readers import ARCHIVES, split_name
from toksmith.errors import ToksmithError
from toksmith.user_cache import cached

_PROBED_MEMBERS = 8  # If none of these has a namesake, the rest of the archive is not listed.
_COMPARED_MEMBERS, _COMPARED_BYTES = 100, 1 << 16  # Later members are compared by size alone.


def drop_extracted_archives(files: list[File], left_out: list[LeftOut]) -> list[File]:
    """Remove each archive of which every member has a copy among `files`."""
    archives = [file for file in files if file.format in ARCHIVES]
    if len(archives) in (0, len(files)):
        return files
    by_name, excluded = {file.name: file for file in files}, {row.name for row in left_out}
    extracted = [archive for archive in archives if _is_extracted(archive, by_name, excluded)]
    left_out += [archive.left_out("unpacked beside it") for archive in extracted]
    extracted_names = {archive.name for archive in extracted}
    return [file for file in files if file.name not in extracted_names]


def _is_extracted(archive: File, files: dict[str, File], excluded: set[str]) -> bool:
    """Look for the copies in the archive's directory, and in a subdirectory of its own name."""
    from toksmith.corpus.readers.archives import iterate_members

    def is_excluded(name: str) -> bool:
        return name in excluded or not excluded.isdisjoint(map(str, PurePosixPath(name).parents))

    def list_members() -> bytes:
        members = [
            (member.name, member.size, _compute_digest(member.read(_COMPARED_BYTES)))
            if index < _COMPARED_MEMBERS
            else (member.name, member.size, None)
            for index, member in enumerate(iterate_members(archive.part))
        ]
        return json.dumps(members).encode()

    def is_copy(name: str, size: int, digest: str | None) -> bool:
        if name not in files or files[name].stamp.size != size:
            return False
        if digest is None:
            return True
        with open_file(files[name].path) as file:
            return _compute_digest(file.read(_COMPARED_BYTES)) == digest

    directory = archive.name[: archive.name.rfind("/") + 1]
    first_names = [member.name for member in islice(iterate_members(archive.part), _PROBED_MEMBERS)]
    for prefix in (directory, f"{directory}{split_name(archive.name).stem}/"):
        if not any(prefix + name in files or is_excluded(prefix + name) for name in first_names):
            continue
        # Listing a compressed tar decompresses all of it, and every run lists the corpus.
        members = json.loads(cached(f"members {archive.path} {archive.stamp}", list_members))
        copies = {
            name: is_copy(prefix + name, size, digest)
            for name, size, digest in members
            if not is_excluded(prefix + name)
        }
        if copies and all(copies.values()):
            return True
        if 2 * sum(copies.values()) > len(copies):
            missing = next(name for name, has_copy in copies.items() if not has_copy)
            raise ToksmithError(
                f"most members of {archive.path} have a copy beside it, but {missing} has none. "
                "`exclude` the archive or the copies."
            )
    return False


def _compute_digest(content: bytes) -> str:
    return xxhash.xxh3_64_hexdigest(content)
