"""What the `discover` jobs found, corpus by corpus. Only here do groups get their names."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import msgspec

from toksmith.corpus.contents import Contents, Description, require_readable, total
from toksmith.corpus.parts import FAILS_WHERE, ReadAs, ReaderOptions, Skipped
from toksmith.corpus.sampling.mix import Division, GroupInventory, HoldOut, division_of
from toksmith.errors import ToksmithError
from toksmith.store.artifacts import StoredFile


class Listed(msgspec.Struct, frozen=True):
    """A corpus as planning knows it. If it `makes_groups`, it stands for them all."""

    name: str
    entry: str  # The config's name for it, or for the `each` entry that it came from.
    options: ReaderOptions
    holdout: HoldOut

    @property
    def is_evaluation_text(self) -> bool:
        return self.holdout.share == 1


class FoundShard(msgspec.Struct, frozen=True):
    listed: Listed
    label: str
    digest: str  # Of its sources' content.
    order: list[int]  # Its parts are read in this order, which depends on their content alone.
    files: dict[str, StoredFile]
    groups: list[GroupInventory]
    skipped: list[Skipped]
    read_as: list[ReadAs]
    file_size: int  # Of the one document that the shard is a part of; else 0.

    @property
    def bytes(self) -> int:
        return sum(group.contents.bytes for group in self.groups)


class InShard(NamedTuple):
    shard: FoundShard
    group: int


class FoundCorpus(NamedTuple):
    listed: Listed
    places: list[InShard]

    @property
    def contents(self) -> Contents:
        return total(group.contents for group in self.groups)

    @property
    def groups(self) -> list[GroupInventory]:
        return [shard.groups[group] for shard, group in self.places]


class Found:
    def __init__(self, shards: Iterable[FoundShard]) -> None:
        """Everything here is in an order that depends on content alone."""
        self.shards: dict[str, list[FoundShard]] = {}  # By the name that planning knows.
        for shard in sorted(shards, key=lambda one: (one.listed.name, one.digest, one.label)):
            self.shards.setdefault(shard.listed.name, []).append(shard)
        groups: dict[tuple[str, str], FoundCorpus] = {}
        for shard in (shard for theirs in self.shards.values() for shard in theirs):
            for number, group in enumerate(shard.groups):
                corpus = FoundCorpus(shard.listed, [])
                groups.setdefault((shard.listed.name, group.name), corpus).places.append(
                    InShard(shard, number)
                )
        self.corpora = dict(sorted(_named(groups, list(self.shards.values())).items()))

    @cached_property
    def divisions(self) -> dict[str, Division]:
        """Map each corpus that needs the fallback hold-out to the document that it holds out.

        If two corpora choose copies of one document and one needs a part of it to train on, both
        hold out the same pieces.
        """
        candidates = {
            name: division
            for name, corpus in self.corpora.items()
            if (division := division_of(corpus.groups, corpus.listed.holdout.share))
        }
        partial = {division.rank: division for division in candidates.values() if division.rest}
        return {name: partial.get(division.rank, division) for name, division in candidates.items()}

    def descriptions(self, left_out: list[Skipped]) -> list[Description]:
        """Of each corpus; and of each entry of many corpora, for what belongs to none of them."""
        skipped: dict[str, list[Skipped]] = {}
        for row in [
            *left_out,
            *sorted(r for t in self.shards.values() for s in t for r in s.skipped),
        ]:
            skipped.setdefault(row.corpus, []).append(row)
        described = []
        for name, corpus in self.corpora.items():
            read_as = sorted({way for shard, _ in corpus.places for way in shard.read_as})
            listed, rows = corpus.listed, skipped.pop(name, [])
            separated = bool(listed.options.separator)
            described.append(
                Description(name, listed.entry, read_as, corpus.contents, rows, separated)
            )
        return described + [
            Description(n, n, [], Contents(), rows, False) for n, rows in skipped.items()
        ]

    def whole_sources(self) -> list[list[FoundShard]]:
        """Each shard alone, but those that share one document together, in its order."""
        sources: dict[str, list[FoundShard]] = {}
        for shard in (shard for theirs in self.shards.values() for shard in theirs):
            name = shard.label.rpartition("-")[0] if shard.file_size else shard.label
            sources.setdefault(name, []).append(shard)
        return [
            sorted(theirs, key=lambda s: (len(s.label), s.label)) for theirs in sources.values()
        ]

    def require_text(self, name: str) -> None:
        """Refuse a corpus that is empty, or of which a large share could not be read."""
        shards = self.shards[name]
        size, skipped = sum(s.bytes for s in shards), [row for s in shards for row in s.skipped]
        if shards[0].listed.options.on_error == "stop":
            require_readable(name, size, skipped)
        if size:
            return
        if any(row.reason == FAILS_WHERE for row in skipped):
            raise ToksmithError(f"No record of corpus {name} passes `where`. Check its values.")
        worst = max(skipped, key=lambda row: row.bytes, default=None)
        why = f": {worst.path} was skipped as {worst.reason}" if worst else ""
        raise ToksmithError(f"Corpus {name} is empty{why}. Check its `path`, `format` and `field`.")


def _named(
    groups: dict[tuple[str, str], FoundCorpus], shards: list[list[FoundShard]]
) -> dict[str, FoundCorpus]:
    """A group is named by its value, or as `web/en` if another corpus would have that name too.

    A corpus to train on never gives way to an evaluation text.
    """
    claims = [(theirs[0].listed.name, theirs[0].listed) for theirs in shards]
    claims += [(value, corpus.listed) for (_, value), corpus in groups.items() if value]
    everyone = Counter(name for name, _ in claims)
    in_training = Counter(name for name, listed in claims if not listed.is_evaluation_text)
    in_training.update(
        listed.name for listed in (s[0].listed for s in shards) if listed.is_evaluation_text
    )
    named = {}
    for (name, value), corpus in groups.items():
        rivals = everyone if corpus.listed.is_evaluation_text else in_training
        named[name if not value else value if rivals[value] == 1 else f"{name}/{value}"] = corpus
    return named
