"""Walk a corpus's paths: each file once, and a note of all that is passed over."""

import os
import re
from collections.abc import Callable, Collection, Hashable, Iterator
from typing import NamedTuple

from toksmith.corpus.listing.files import Entry, children, entry, is_remote
from toksmith.corpus.listing.names import File, LeftOut, Matcher, NameRules, matcher
from toksmith.corpus.parts import FileChoice
from toksmith.errors import ToksmithError

_OUR_FOLDERS = {".snakemake", ".toksmith"}
_MAY_BE_A_GLOB = re.compile(r"[*?\[{]")


class OwnFiles(NamedTuple):
    """What Toksmith writes, which is never a corpus's text."""

    store: str = ".toksmith"
    results: str = ".toksmith"
    # Asked only where the results lie among a corpus's own files.
    result_files: Callable[[], Collection[str]] = tuple


class Walk:
    """It sees at most `most` names, and then `is_partial`."""

    def __init__(self, choice: FileChoice, own: OwnFiles, most: int | None = None) -> None:
        self.left_out: list[LeftOut] = []
        self.is_partial = False
        self._rules, self._most = NameRules(choice), most
        self._own, self._results = own, os.path.realpath(own.results)
        self._own_folders = {*map(os.path.realpath, (own.store, *_OUR_FOLDERS)), self._results}
        self._own_names: Collection[str] = ()
        self._seen: set[Hashable] = set()

    def files(self, path: str) -> Iterator[File]:
        """`path` is a file, a folder or a glob."""
        root, pattern = path.rstrip("/") or "/", ""
        while not (found := entry(root or ".")) and _MAY_BE_A_GLOB.search(root):
            root, _, last = root.rpartition("/")
            pattern = f"{last}/{pattern}".rstrip("/")
        if not found or found.kind == "other":
            raise ToksmithError(
                f"{path} is not a file or folder. Check `path`, which starts from {os.getcwd()}."
            )
        if found.kind == "file":
            yield from self._file(root, found.name, found, in_tree=False)
        elif found.identity not in self._seen or pattern:
            self._note_own_files(root or ".")
            depth = pattern.count("/") if pattern and "**" not in pattern else -1
            wanted = matcher([pattern], anywhere=False) if pattern else None
            yield from self._folder(root or ".", "", {found.identity}, wanted, depth)

    def listed(self, path: str) -> Iterator[File]:
        """A file that a `format: list` names."""
        found = entry(path)
        assert found
        return self._file(path, path, found, in_tree=True)

    def _note_own_files(self, root: str) -> None:
        """Whether or not they exist yet, so that a first run and a second count alike."""
        real = root if is_remote(root) else os.path.realpath(root)
        self._own_names = self._own.result_files() if real == self._results else ()
        for own in sorted(self._own_folders):
            if own.startswith(inside := os.path.join(real, "")):
                name = own.removeprefix(inside)
                self.left_out.append(LeftOut(name, os.path.join(root, name), "Toksmith's own"))

    def _folder(
        self, path: str, prefix: str, above: set[Hashable], wanted: Matcher | None, depth: int
    ) -> Iterator[File]:
        for child in children(path):
            if self._most and len(self._seen) + len(self.left_out) >= self._most:
                self.is_partial = True
                return
            inner, name = f"{path}/{child.name}", prefix + child.name
            matched = not wanted or wanted(name)
            if child.kind != "folder":
                if matched and name not in self._own_names:
                    yield from self._file(inner, name, child, in_tree=True)
            elif child.name in _OUR_FOLDERS or os.path.realpath(inner) in self._own_folders:
                continue
            elif reason := self._rules.against_folder(name):
                self.left_out.append(LeftOut(name, inner, reason))
            elif child.identity in above or (matched and child.identity in self._seen):
                self.left_out.append(LeftOut(name, inner, "reached twice"))
            elif matched or depth:
                if matched:
                    self._seen.add(child.identity)
                left = None if matched else wanted
                yield from self._folder(
                    inner, f"{name}/", above | {child.identity}, left, depth - 1
                )

    def _file(self, path: str, name: str, found: Entry, *, in_tree: bool) -> Iterator[File]:
        if reason := self._rules.against_file(name, in_tree=in_tree):
            self.left_out.append(LeftOut(name, path, reason, found.stamp.size))
        elif found.kind != "file":
            self.left_out.append(LeftOut(name, path, "not a regular file"))
        elif found.identity in self._seen:
            self.left_out.append(LeftOut(name, path, "reached twice"))
        else:
            self._seen.add(found.identity)
            yield File(path, name, found.stamp, in_tree)
