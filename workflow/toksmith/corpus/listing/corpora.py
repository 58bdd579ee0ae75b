"""List the files of a corpus's entry in the config, and choose their formats."""

import os
import sysconfig
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from toksmith.corpus.listing.files import entry, open_file
from toksmith.corpus.listing.folders import Folder, require_keys_apply
from toksmith.corpus.listing.names import File, member_of
from toksmith.corpus.listing.unpacked import drop_extracted_archives
from toksmith.corpus.listing.walk import OwnFiles, Walk
from toksmith.corpus.parts import Part, ReaderOptions, Skipped
from toksmith.corpus.readers import ARCHIVES
from toksmith.corpus.settings import Corpus
from toksmith.errors import ToksmithError


class Listing(NamedTuple):
    files: dict[str, list[File]]  # By corpus. An entry with `each` has many.
    options: ReaderOptions
    left_out: list[Skipped]
    is_partial: bool  # Did the walk stop at `most` names?


def list_corpora(
    name: str,
    corpus: Corpus,
    own: OwnFiles = OwnFiles(),  # noqa: B008 (It is immutable.)
    most: int | None = None,
) -> Listing:
    walk, options = Walk(corpus.file_choice, own, most), corpus.reader_options
    trees = [list(walk.files(_expanded(path))) for path in corpus.path]
    if corpus.format == "list":
        paths = _listed_paths((file for tree in trees for file in tree), options)
        trees = [
            [file for path in islice(paths, corpus.limit or most) for file in walk.listed(path)]
        ]
    # The corpora of one archive are known only once it is read, as those of `group_by` are.
    first = trees[0][0] if len(trees) == 1 and trees[0] else None
    each_inside = bool(corpus.each and first and not first.in_tree and first.format in ARCHIVES)
    each = corpus.each and not each_inside
    folder = Folder(replace(corpus.file_choice, each=each), _read_head, walk.left_out)
    members: dict[str, list[File]] = {}
    for tree in trees:
        for member, files in folder.corpora(drop_extracted_archives(tree, walk.left_out)).items():
            members.setdefault(member or name, []).extend(files)
    if not members:
        why = "; `include` or `exclude` left all out" if corpus.include or corpus.exclude else ""
        raise ToksmithError(f"no files are in {', '.join(corpus.path)}{why}. Check `path`.")
    every_file = [file for files in members.values() for file in files]
    require_keys_apply(options, every_file)
    if any(file.format in ARCHIVES for file in every_file):
        inner = None if corpus.format in ARCHIVES else corpus.file_choice.format
        subset = [] if folder.has_applied_subset else corpus.subset
        choice = replace(folder.choice, format=inner, each=each_inside, subset=subset)
        options = replace(options, members=choice)

    def owner(relative: str) -> str:
        return member_of(relative) if each and member_of(relative) in members else name

    left_out = [
        Skipped(owner(row.name), row.path, row.reason, 1, row.size) for row in walk.left_out
    ]
    return Listing(dict(sorted(members.items())), options, left_out, walk.is_partial)


def _expanded(path: str) -> str:
    return sysconfig.get_path("stdlib") if path == "python:stdlib" else os.path.expanduser(path)


def _read_head(file: File, size: int) -> bytes:
    with open_file(file.path) as opened:
        return opened.read(size)


def _listed_paths(lists: Iterable[File], options: ReaderOptions) -> Iterator[str]:
    """`format: list`: each line of each file names one file."""
    from toksmith.corpus.readers.source import Source

    for file in lists:
        source = Source(Part(file.path, "lines", file.stamp), options)
        with source.reading(), source.stream() as stream:
            lines = stream.read().splitlines()
        for number, line in enumerate(lines, 1):
            if path := os.fsdecode(line).strip():
                yield _found(path, file.path, number)


def _found(path: str, listing: str, number: int) -> str:
    """A relative path starts from the working directory, or else from the list's folder."""
    for spelling in (path, os.path.expanduser(path.strip('"'))):
        for candidate in (spelling, os.path.join(os.path.dirname(listing), spelling)):
            if (found := entry(candidate)) and found.kind == "file":
                return candidate
    raise ToksmithError(
        f"{listing}, line {number}: {path} is not a file. Mend or remove that line."
    )
