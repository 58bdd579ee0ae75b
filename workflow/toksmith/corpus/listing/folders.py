"""Decide which files of a directory or an archive are read, and in which format.

a dataset that `datasets` saved    the files that its state lists, of one split
a Hub download                     the files that its card lists, of one subset and split
a source tree                      every file, as text
any other directory                every file, by its extension

Where the evidence is ambiguous, the error names the key that decides.
"""

import re
import sys
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from operator import attrgetter
from posixpath import basename, dirname, join

import msgspec

from toksmith.corpus.listing.cards import Card, parse_card, select_subsets
from toksmith.corpus.listing.names import File, LeftOut, member_of
from toksmith.corpus.listing.splits import (
    FileSplits,
    infer_splits,
    normalize_split,
    read_splits_from_names,
    select_splits,
)
from toksmith.corpus.parts import LEFTOVER, METADATA, OTHER_SUBSET, FileChoice, ReaderOptions
from toksmith.corpus.readers import ARCHIVES, COLUMN_KEYS, FORMATS, split_name
from toksmith.errors import ToksmithError
from toksmith.store.digests import Stamp

_PLAIN_SUFFIXES = ("", ".txt", ".text")
_SOURCE_FORMATS = ("text", "notebook")
_DATASET_INDEXES = ("dataset_infos.json", "dataset_dict.json")
_get_name = attrgetter("name")
_METADATA_NAME = re.compile(
    r"(?i)(readme|licen[cs]e|copying|citation|(md5|sha\d+)sums?)(\.(md|txt|rst|cff|bib))?"
    r"|dataset_(infos?|dict)\.json|dataset-metadata\.json|\.git(attributes|ignore)"
)
_JSON_RECORDS = re.compile(rb'\A[^\w[{]*\[\s*[{"]|\}\s*\n\{')  # An array, or JSON Lines.
_JSON_HEAD_BYTES, _MAX_METADATA_BYTES = 1 << 18, 16 << 20
# Records among source files are fixtures if they have up to this fraction of the bytes, or if they
# are under this fraction of the files and have up to half of the bytes.
_MAX_FIXTURE_FRACTION = 0.1


class _DataFile(msgspec.Struct):
    filename: str


class _State(msgspec.Struct):
    """state.json, in a folder that `datasets` saved."""

    files: list[_DataFile] = msgspec.field(name="_data_files")


@dataclass
class Folder:
    choice: FileChoice
    read_head: Callable[[File, int], bytes]  # It returns at most so many bytes of the file.
    left_out: list[LeftOut]  # It grows.
    has_applied_subset: bool = False

    def corpora(self, files: list[File]) -> dict[str, list[File]]:
        """The files to read, with their formats: by corpus with `each`, and else under ""."""
        dataset_files, other_files = self._separate_datasets(self._apply_saved_states(files))
        members = self._group_by_member(dataset_files)
        for member, member_files in self._group_by_member(other_files).items():
            members.setdefault(member, []).extend(self._select_plain_files(member_files))
        if given := self.choice.format:
            for file in files:
                file.format = file.format if file.format in ARCHIVES and given != "text" else given
        return {member: member_files for member, member_files in members.items() if member_files}

    def _apply_saved_states(self, files: list[File]) -> list[File]:
        """Where a state.json lists Arrow files, keep only those; others are from earlier saves."""
        arrow_names: dict[str, set[str]] = {}  # By directory.
        for file in files:
            if file.format == "arrow":
                arrow_names.setdefault(dirname(file.name), set()).add(file.name)
        listed: dict[str, set[str]] = {}  # State file -> the files that it lists.
        for file in files:
            if basename(file.name) == "state.json" and dirname(file.name) in arrow_names:
                listed[file.name] = arrow_names[dirname(file.name)]
                with suppress(msgspec.DecodeError):
                    content = self.read_head(file, _MAX_METADATA_BYTES)
                    entries = msgspec.json.decode(content, type=_State).files
                    listed[file.name] = {join(dirname(file.name), e.filename) for e in entries}
        if not listed:
            return files
        current, directories = set[str]().union(*listed.values()), set(map(dirname, listed))
        if absent := current - {file.name for file in files} - {row.name for row in self.left_out}:
            raise ToksmithError(f"the saved dataset lacks {min(absent)}. Copy or save it again.")
        others = {f.name for f in files if dirname(f.name) in directories} - current
        files = self._keep(files, lambda f: f.format != "arrow" or f.name not in others, LEFTOVER)
        return self._keep(files, lambda file: file.name not in others, METADATA)

    def _group_by_member(self, files: list[File]) -> dict[str, list[File]]:
        if not self.choice.each:
            return {"": files} if files else {}
        members: dict[str, list[File]] = {}
        for file in self._keep(files, lambda file: not file.name.startswith("."), "hidden"):
            members.setdefault(member_of(file.name), []).append(file)
        return members

    def _separate_datasets(self, files: list[File]) -> tuple[list[File], list[File]]:
        """Return the selected files of every dataset, and the files that are in no dataset."""
        indexes = (*_DATASET_INDEXES, "README.md")
        roots = {f"{dirname(file.name)}/" for file in files if file.name.endswith(indexes)} - {"/"}
        remaining = sorted(files, key=_get_name)
        selected: list[File] = []
        for root in ["", *sorted(roots)]:
            start = bisect_left(remaining, root, key=_get_name)
            end = bisect_left(remaining, f"{root}{chr(sys.maxunicode)}", key=_get_name)
            inner = [file for file in remaining[start:end] if file.in_tree]
            is_corpus_root = root.count("/") <= self.choice.each
            if is_corpus_root or any(file.format not in _SOURCE_FORMATS for file in inner):
                dataset = self._select_dataset_files(inner, root, is_corpus_root=is_corpus_root)
                if dataset is not None:
                    selected += dataset
                    del remaining[start:end]
        selected_names, other_names = set(map(_get_name, selected)), set(map(_get_name, remaining))
        return (
            [file for file in files if file.name in selected_names],
            [file for file in files if file.name in other_names],
        )

    def _select_dataset_files(
        self, files: list[File], root: str, *, is_corpus_root: bool
    ) -> list[File] | None:
        """Return None unless `root` has a Hub card, or the index of a saved DatasetDict.

        A card that lists no file counts only at the root of a corpus, and if `include` has it.
        """
        by_name = {file.name.removeprefix(root): file for file in files}
        card = Card() if by_name.keys() & _DATASET_INDEXES else None
        may_infer = is_corpus_root and bool(card or "README.md" in by_name)
        if readme := by_name.get("README.md") or self._find_unincluded_readme(root):
            card = parse_card(self.read_head(readme, _MAX_METADATA_BYTES), readme.path) or card
        if not card:
            return None
        data = [
            msgspec.structs.replace(file, name=name)
            for name, file in by_name.items()
            if not _is_metadata(file) and not basename(name).startswith(".")
        ]
        splits = select_subsets(card, data, self.choice.subset, default_to_all=self.choice.each)
        if splits is not None:
            self.has_applied_subset = True
            reason, names = OTHER_SUBSET, set(splits)
        elif "dataset_dict.json" in by_name:
            splits = {f.name: {normalize_split(dirname(f.name))} for f in data if "/" in f.name}
            reason, names = METADATA, set(splits)
        elif may_infer and (data_format := _find_main_format(data)):
            self._require_no_subset(files)
            splits, reason = {}, f"not {data_format}, as the data is"
            names = {file.name for file in data if _get_data_format(file) == data_format}
        else:
            return None  # It is mostly something else, such as a model's code.
        others = {file.name for file in data if file.name not in names and _get_data_format(file)}
        files = self._keep(files, lambda f: f.name.removeprefix(root) not in others, reason)
        files = self._keep(files, lambda f: f.name.removeprefix(root) in names, METADATA)
        if unstated := [file for file in data if file.name in names and not splits.get(file.name)]:
            inferred = self._find_splits(unstated, has_card=True, is_source_tree=False)
            splits |= inferred or {file.name: {"train"} for file in unstated}
        splits = {root + name: file_splits for name, file_splits in splits.items()}
        return select_splits(files, splits, self.choice.split, self.left_out)

    def _find_unincluded_readme(self, root: str) -> File | None:
        """Return the card that `include: "*.parquet"` passed over. A path selects by itself."""
        selects_by_type = self.choice.include and not any("/" in g for g in self.choice.include)
        if root or not (self.choice.subset or selects_by_type):
            return None
        rows = (row for row in self.left_out if row.name == "README.md")
        return next((File(row.path, row.name, Stamp(row.size), in_tree=True) for row in rows), None)

    def _select_plain_files(self, files: list[File]) -> list[File]:
        given = self.choice.format
        are_archives = given != "text" and all(file.format in ARCHIVES for file in files)
        if are_archives and not read_splits_from_names([f for f in files if f.in_tree]):
            return files  # Their subsets and splits are inside them.
        self._require_no_subset(files)
        if not files[0].in_tree:
            return select_splits(files, {}, self.choice.split, self.left_out)
        is_source_tree = given == "text" or (not given and self._is_source_tree(files))
        if is_source_tree:
            files = self._keep(
                files, lambda file: file.format not in ARCHIVES, "an archive among sources"
            )
            for file in files:  # Here package.json is one more source file, not a set of records.
                file.format = file.format if file.format in _SOURCE_FORMATS else "text"
        data = [file for file in files if not _is_metadata(file)]
        splits = self._find_splits(data, has_card=False, is_source_tree=is_source_tree)
        has_records = any((given or file.format) not in _SOURCE_FORMATS for file in data)
        if splits or has_records:
            files = self._keep(files, lambda file: not _is_metadata(file), METADATA)
        return select_splits(files, splits or {}, self.choice.split, self.left_out) if files else []

    def _find_splits(
        self, files: list[File], *, has_card: bool, is_source_tree: bool
    ) -> FileSplits | None:
        if not self.choice.split:
            return infer_splits(files, has_card=has_card, is_source_tree=is_source_tree)
        splits = read_splits_from_names(files)  # The key is the evidence that names state splits.
        return None if self.choice.split == ["all"] and len(splits) < len(files) else splits

    def _is_source_tree(self, files: list[File]) -> bool:
        """Return whether source files outnumber data files, which must then be mere fixtures."""
        data = [file for file in files if file.format not in _SOURCE_FORMATS]
        source_count = sum(
            file.format in _SOURCE_FORMATS
            and split_name(file.name).suffix not in (*_PLAIN_SUFFIXES, ".md")
            for file in files
        )
        if source_count <= len(data):
            return False
        total_size = max(sum(file.stamp.size for file in files), 1)

        def compute_fraction(subset: list[File]) -> float:
            return sum(file.stamp.size for file in subset) / total_size

        if _MAX_FIXTURE_FRACTION < compute_fraction(data) < 1 - _MAX_FIXTURE_FRACTION:
            data = list(filter(self._has_records, data))
        is_large_tree = len(data) < _MAX_FIXTURE_FRACTION * source_count
        if compute_fraction(data) > (0.5 if is_large_tree else _MAX_FIXTURE_FRACTION):
            largest = max(data, key=lambda file: file.stamp.size)
            raise ToksmithError(
                f"{largest.path} lies among {source_count:,} source files. Set `format: text` to "
                "read all as source, `exclude` it, or `include` only the data files."
            )
        return True

    def _has_records(self, file: File) -> bool:
        """Return False for a data file that is usual among sources, such as package.json."""
        if file.format in ARCHIVES:  # It passes any `include`, so that key did not ask for it.
            return not self.choice.include
        if file.format != "json" or split_name(file.name).compression:
            return file.format != "bin"  # In a repository, that is a binary asset.
        return bool(_JSON_RECORDS.search(self.read_head(file, _JSON_HEAD_BYTES)))

    def _require_no_subset(self, files: list[File]) -> None:
        if self.choice.subset not in ([], ["all"]):
            raise ToksmithError(
                f"no card beside {files[0].path} lists subsets. Remove `subset`, or set `path` to "
                "the directory that has the dataset's README.md."
            )

    def _keep(self, files: list[File], test: Callable[[File], bool], reason: str) -> list[File]:
        self.left_out += [file.left_out(reason) for file in files if not test(file)]
        return list(filter(test, files))


def _is_metadata(file: File) -> bool:
    """Return whether the file only describes the data, or is an empty marker such as DONE."""
    is_marker = not file.stamp.size and file.format == "text"
    return is_marker or bool(_METADATA_NAME.fullmatch(basename(file.name)))


def _get_data_format(file: File) -> str | None:
    """Return None for a file that no dataset keeps its text in, such as a script or an image."""
    if file.format == "text":
        return "text" if split_name(file.name).suffix in _PLAIN_SUFFIXES else None
    return {"jsonl": "json", "notebook": None}.get(file.format, file.format)


def _find_main_format(files: list[File]) -> str | None:
    """Return the data format with the most bytes, or None if most bytes are in no data format."""
    sizes: Counter[str | None] = Counter()
    for file in files:
        sizes[_get_data_format(file)] += file.stamp.size
    if sizes.total() <= 2 * sizes.pop(None, 0):
        return None
    return max(sizes, key=lambda data_format: (sizes[data_format], data_format))


def require_keys_apply(options: ReaderOptions, files: list[File]) -> None:
    """Refuse a key that would be ignored. Beside records, a file such as a.txt needs no `field`."""
    unset = ReaderOptions(quoting=options.quoting or None)
    for key in dict.fromkeys(key for kind in FORMATS.values() for key in kind.keys):
        if getattr(options, key) == getattr(unset, key):
            continue
        ignoring = [file for file in files if key not in FORMATS[file.format].keys]
        if len(ignoring) < len(files) and key not in COLUMN_KEYS:
            continue
        if len(ignoring) < len(files) and key == "field":
            ignoring = [file for file in ignoring if not split_name(file.name).suffix]
        if ignoring:
            fitting = [name for name, kind in FORMATS.items() if key in kind.keys]
            raise ToksmithError(
                f"{ignoring[0].path} is read as {ignoring[0].format}, which has no use for "
                f"`{key}`. Set the right format, such as `format: {fitting[0]}`, `exclude` "
                f"it, or remove `{key}`."
            )
