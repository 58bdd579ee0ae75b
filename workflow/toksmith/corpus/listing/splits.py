"""Select the files of a dataset's splits, and recognize splits by the usual file names."""

import re
from typing import NamedTuple

from toksmith.corpus.listing.names import File, LeftOut
from toksmith.corpus.parts import OTHER_SPLIT
from toksmith.corpus.readers import split_name as split_file_name
from toksmith.errors import ToksmithError

FileSplits = dict[str, set[str]]  # File name -> the splits that it belongs to.
_SYNONYMS = dict.fromkeys(("train", "training"), "train")
_SYNONYMS |= dict.fromkeys(("validation", "valid", "val", "dev"), "validation")
_SYNONYMS |= dict.fromkeys(("test", "testing", "eval", "evaluation"), "test")
_SPLIT_WORD = re.compile(rf"(?<![a-z])(?:{'|'.join(_SYNONYMS)})(?![a-z])")
_SHARD_NAME = re.compile(r"(\w+)-\d{5}-of-\d{5}")  # As in train_sft-00000-of-00003.parquet.
_NUMBERING = re.compile(r"\d+-of-|[\W\d_]")


class SplitName(NamedTuple):
    split: str
    remainder: str  # The other letters of the path component, without its extension.


def normalize_split(split: str) -> str:
    return _SYNONYMS.get(split.lower(), split.lower())


def _find_split_name(path: str) -> SplitName | None:
    """`test/a.csv` gives ("test", ""), `wiki.dev.txt` ("validation", "wiki"), `latest.csv` None."""
    if not _SPLIT_WORD.search(lowered := path.lower()):
        return None
    *directories, base = lowered.split("/")
    for directory in directories:
        if directory in _SYNONYMS:
            return SplitName(_SYNONYMS[directory], "")
    if (shard := _SHARD_NAME.match(base)) and _SPLIT_WORD.match(base):
        return SplitName(normalize_split(shard[1]), "")
    for component in (split_file_name(base).stem, base, *reversed(directories)):
        if word := _SPLIT_WORD.search(component):
            remainder = _NUMBERING.sub("", component[: word.start()] + component[word.end() :])
            return SplitName(_SYNONYMS[word[0]], remainder)
    return None


def read_splits_from_names(files: list[File]) -> FileSplits:
    return {file.name: {name.split} for file in files if (name := _find_split_name(file.name))}


def infer_splits(files: list[File], *, has_card: bool, is_source_tree: bool) -> FileSplits | None:
    """Return the splits if the names state them, and None if a split word is only a topic.

    A name states a split if it is nothing else (`test.csv`, `test/`), or if a file of another split
    has the same remainder (`wiki.train.txt`, `wiki.test.txt`). Anything in between is an error.
    """
    names = {file.name: name for file in files if (name := _find_split_name(file.name))}
    splits_by_remainder: dict[str, set[str]] = {}
    for name in names.values():
        splits_by_remainder.setdefault(name.remainder, set()).add(name.split)
    stated = {
        file_name: name.split
        for file_name, name in names.items()
        if not name.remainder or len(splits_by_remainder[name.remainder]) > 1
    }
    train = {file_name for file_name, name in names.items() if name.split == "train"}
    splits = {file_name: {name.split} for file_name, name in names.items()}
    unnamed = [file for file in files if file.name not in names]
    if has_card and "train" in stated.values():  # The Hub leaves the unnamed files out too.
        unnamed = []
    elif len(train) == len(names) or (not unnamed and len(set().union(*splits.values())) == 1):
        return None
    unstated = names.keys() - stated.keys() - train
    unclear = unnamed + [file for file in files if file.name in unstated]
    if not unclear:
        return splits
    train_size = sum(file.stamp.size for file in files if file.name in train)
    is_mostly_train = 2 * train_size > sum(file.stamp.size for file in files)
    if (unnamed and not stated) or (is_source_tree and not is_mostly_train):
        return None
    example = next(file for file in files if file is not unclear[0] and file.name in names)
    raise ToksmithError(
        f"{example.path} is named like a split, and it is unclear whether {unclear[0].path} is in "
        "one. Set `split: all` to read every file, or `split: train` for only the files so named, "
        "or `exclude` some."
    )


def select_splits(
    files: list[File], splits: FileSplits, requested: list[str], left_out: list[LeftOut]
) -> list[File]:
    """Return the files of the `requested` splits; by default of `train`, or of the only split."""
    available = sorted({split for file_splits in splits.values() for split in file_splits})
    default = available[0] if len(available) == 1 else "train"
    selected = set(map(normalize_split, requested)) or {default}
    if "all" in selected or (not available and selected == {"train"}):
        return files
    for split in selected.difference(available):  # Any other split is a word in its files' paths.
        word = re.compile(rf"(?<![a-z]){re.escape(split)}(?![a-z_])")
        matches = [file.name for file in files if word.search(file.name.lower())]
        if not matches:
            hint = f"Set `split` to one of {', '.join(available)}, all"
            raise ToksmithError(
                f"no split `{split}` is beside {files[0].path}. "
                f"{hint if available else 'Remove `split`'}."
            )
        splits = splits | {name: {split} for name in matches}
    kept = []
    for file in files:
        if selected & splits.get(file.name, set()):
            kept.append(file)
        else:
            left_out.append(file.left_out(OTHER_SPLIT))
    return kept
