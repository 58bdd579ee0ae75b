"""Find on disk what the config names: its corpora, its parallel sets, and its other tokenizers."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from toksmith.config.config import Config
from toksmith.corpus.listing.corpora import list_corpora
from toksmith.corpus.listing.layout import bytes_in, shards_of
from toksmith.corpus.listing.walk import OwnFiles
from toksmith.corpus.parts import Part, ReaderOptions, Skipped
from toksmith.corpus.settings import Corpus
from toksmith.errors import ToksmithError
from toksmith.tokenizer.locating import locate_base

_HUB_NAME = re.compile(r"(?!.*\.(?:json|model|txt)$)\w[\w.-]*(?:/\w[\w.-]*)?(?:@\S+)?")


@dataclass
class ListedCorpus:
    section: str
    entry: str  # The config's name for it, or for the `each` entry that it came from.
    settings: Corpus
    options: ReaderOptions
    format: str  # Of its first file.
    shards: dict[str, list[Part]]

    @property
    def key(self) -> str:
        return f"{self.section}.{self.entry}"

    @property
    def is_evaluation_text(self) -> bool:
        return self.section != "corpora"

    @cached_property
    def size(self) -> int:
        return sum(map(bytes_in, self.shards.values()))


@contextmanager
def config_key(where: str) -> Iterator[None]:
    """Put the key's name before the message of any mistake."""
    try:
        yield
    except ToksmithError as error:
        raise ToksmithError(f"Config error: {where}: {error}") from None


def find_corpora(config: Config, own: OwnFiles) -> tuple[dict[str, ListedCorpus], list[Skipped]]:
    """Each corpus and evaluation text by name, and the paths that were left out."""
    found: dict[str, ListedCorpus] = {}
    left_out: list[Skipped] = []
    sections = {"corpora": config.corpora, "evaluation.texts": config.evaluation.texts}
    for section, entries in sections.items():
        for entry, corpus in entries.items():
            with config_key(f"{section}.{entry}"):
                listing = list_corpora(entry, corpus, own)
                left_out += listing.left_out
                for name, files in listing.files.items():
                    if name in found:
                        raise ToksmithError(f"two texts are named {name}; rename one.")
                    shards = shards_of(files, corpus.encoding)
                    found[name] = ListedCorpus(
                        section, entry, corpus, listing.options, files[0].format, shards
                    )
    return found, left_out


def find_parallel(path: str, own: OwnFiles) -> dict[str, Part]:
    """Language -> its file. Documentation beside the files is passed over."""
    corpus = Corpus(
        path=[path], each=True, format="lines", split=["all"], exclude=["README*", "LICENSE*"]
    )
    parts = {}
    for language, (file, *others) in list_corpora("", corpus, own).files.items():
        if others or "://" in path:
            raise ToksmithError(f"{language} needs exactly one local file.")
        parts[language] = Part(file.path, file.format, file.stamp)
    return parts


def find_tokenizer(source: str, results: str) -> dict[str, Path]:
    """Its files by their usual names. There are none if `source` names a repository on the Hub."""
    path = Path(os.path.expanduser(source))
    if any(
        path.resolve().is_relative_to(Path(results, ours).resolve())
        for ours in ("tokenizers", "models")
    ):
        raise ToksmithError(
            f"a run or `toksmith clean` may replace {source}; name its entry of `tokenizers`, "
            "or a copy."
        )
    files = locate_base(path) if path.exists() else {}
    if not files and (path.exists() or not _HUB_NAME.fullmatch(source)):
        raise ToksmithError(f"no tokenizer is at {source}; check the path.")
    return files
