"""The card of a Hub dataset: the front matter of its README.md, which lists subsets and splits."""

import posixpath
import re
from collections.abc import Sequence

import msgspec

from toksmith.corpus.listing.names import File, matcher
from toksmith.corpus.listing.splits import FileSplits, normalize_split
from toksmith.errors import ToksmithError, nearest

_FRONT_MATTER = re.compile(rb"(?ms)\A\W*---\s*$(.*?)^---\s*$")
_HUB_KEY = re.compile(rb"(?m)^(license|configs|dataset_info|language|task_\w+):")
_MAX_LISTED_SUBSETS = 10


class _SplitFiles(msgspec.Struct):
    split: str
    path: str | list[str]


class Subset(msgspec.Struct):
    """An entry of the card's `configs`."""

    config_name: str = "default"
    data_dir: str = ""
    data_files: str | list[str | _SplitFiles] = []
    default: bool = False

    def match_files(self, files: Sequence[File]) -> FileSplits:
        """Map each of its files to its splits. With only a `data_dir`, the card states none."""
        splits: FileSplits = {}
        entries = [self.data_files] if isinstance(self.data_files, str) else self.data_files
        for entry in entries or (["**"] if self.data_dir else []):
            group = _SplitFiles("train", entry) if isinstance(entry, str) else entry
            patterns = [group.path] if isinstance(group.path, str) else group.path
            globs = [posixpath.normpath(posixpath.join(self.data_dir, p)) for p in patterns]
            # A card may have thousands of subsets, and few are downloaded, so prefixes come first.
            prefixes = tuple(re.split(r"[*?\[{]", glob)[0].lstrip("/") for glob in globs)
            if candidates := [file.name for file in files if file.name.startswith(prefixes)]:
                stated = {normalize_split(group.split)} if entries else set()
                for name in filter(matcher(globs, anywhere=False), candidates):
                    splits.setdefault(name, set()).update(stated)
        return splits


class Card(msgspec.Struct):
    configs: list[Subset] = []


def parse_card(readme: bytes, path: str) -> Card | None:
    """Return None if the README has no front matter with a key of the Hub."""
    import yaml

    front_matter = _FRONT_MATTER.match(readme)
    if not front_matter or not _HUB_KEY.search(front_matter[1]):
        return None
    if not re.search(rb"(?m)^configs:", front_matter[1]):
        return Card()
    try:
        # The base loader keeps every scalar a string, such as the config name `no`.
        fields = yaml.load(front_matter[1], getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        # Cards from before 2023 list only the names of their configs.
        configs = [config for config in fields["configs"] if not isinstance(config, str)]
        return msgspec.convert({"configs": configs}, Card, strict=False)
    except (yaml.YAMLError, msgspec.ValidationError) as error:
        raise ToksmithError(
            f"the `configs` in {path} cannot be parsed: {' '.join(str(error).split())}. Fix the "
            "card, or set `path` to the data files."
        ) from None


def select_subsets(
    card: Card, files: Sequence[File], requested: list[str], *, default_to_all: bool
) -> FileSplits | None:
    """Map the files of the `requested` subsets to their splits; None if the card lists no file.

    The default is the card's own, or else the only subset that has been downloaded.
    """
    by_subset = {subset.config_name: subset.match_files(files) for subset in card.configs}
    present = {name: splits for name, splits in by_subset.items() if splits}
    if not present:
        return None
    defaults = [subset.config_name for subset in card.configs if subset.default] or ["default"]
    selected = requested or [name for name in defaults if name in present]
    if not selected:
        distinct_file_sets = {frozenset(splits) for splits in present.values()}
        if len(distinct_file_sets) > 1 and not default_to_all:
            names = ", ".join(list(present)[:_MAX_LISTED_SUBSETS])
            raise ToksmithError(
                f"the card has {len(present):,} subsets here and no default, such as {names}. Set "
                "`subset` to one, to a list, or to `all`."
            )
    if not selected or ("all" in selected and "all" not in present):
        selected = list(present)
    merged: FileSplits = {}
    for name in selected:
        if name not in present:
            raise ToksmithError(f"no file is in the `subset` {name}; {nearest(name, present)}.")
        for file_name, splits in present[name].items():
            merged.setdefault(file_name, set()).update(splits)
    return merged
