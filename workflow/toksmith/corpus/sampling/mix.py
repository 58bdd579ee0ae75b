"""The settings and the results of sampling, as they pass between planning and the jobs."""

from collections.abc import Sequence
from typing import Literal

import msgspec

from toksmith.corpus.contents import Contents
from toksmith.corpus.parts import ReadAs
from toksmith.errors import ToksmithError, nearest

_SHORT_DOCUMENT = 1000


FIT_BYTES = 25_000_000  # Of all corpora together, for the n-gram models.


def fit_bytes_of_shard(groups: int, *, is_much_of_its_corpus: bool) -> int:
    """How much of each group a shard keeps for that. Many shards need keep only a little each."""
    return FIT_BYTES // groups if is_much_of_its_corpus else 8_000_000 // max(groups, 2)


class HoldOut(msgspec.Struct, frozen=True):
    seed: int
    share: float  # 1 for an evaluation text, all of which is kept.
    most_bytes: int


class SkippedInPart(msgspec.Struct, frozen=True, array_like=True):
    part: int  # Its place among the shard's parts, since an artifact holds no path.
    member: str  # Within it, if it is an archive.
    reason: str
    records: int
    bytes: int


class Division(msgspec.Struct, frozen=True):
    """A document, known by its rank, and the ranges of its bytes that are held out."""

    rank: int
    size: int
    held: list[tuple[int, int]]

    @property
    def rest(self) -> list[tuple[int, int]]:
        cuts = [0, *(cut for span in self.held for cut in span), self.size]
        return [(a, b) for a, b in zip(cuts[::2], cuts[1::2], strict=True) if a < b]


class GroupInventory(msgspec.Struct, frozen=True):
    """What one shard holds of one corpus."""

    name: str  # Empty unless the corpus is a group.
    contents: Contents
    held_bytes: int
    lowest: Division  # The document of lowest rank, as it would be divided.
    highest_rank: int


class Inventory(msgspec.Struct, frozen=True):
    """What one shard's sources hold."""

    groups: list[GroupInventory]
    skipped: list[SkippedInPart]
    read_as: list[ReadAs]


def division_of(groups: Sequence[GroupInventory], share: float) -> Division | None:
    """In a corpus of few documents, the hash may hold out nothing, or most of the text.

    Then one document is held out instead: whole if it is a small part, and else some pieces of it.
    """
    size, held = sum(g.contents.bytes for g in groups), sum(g.held_bytes for g in groups)
    if share in (0, 1) or 0 < held <= size * (1 + share) / 2:
        return None
    lowest = min((group.lowest for group in groups), key=lambda document: document.rank)
    has_others = any(group.highest_rank != lowest.rank for group in groups)
    if has_others and lowest.size <= max(_SHORT_DOCUMENT, size / 10):
        return Division(lowest.rank, lowest.size, [(0, lowest.size)])
    return lowest


class Group(msgspec.Struct, frozen=True):
    """Corpora that share one weight of a budget."""

    weight: float
    corpora: list[str]


class MixSettings(msgspec.Struct, frozen=True):
    """A dataset's keys. A name in them is a corpus, or an entry with `each` or `group_by`."""

    proportions: dict[str, float]
    weights: dict[str, float]
    budget: int | None
    unit: Literal["bytes", "characters"]
    temperature: float | None
    max_repeats: float
    deduplicate: bool
    min_bytes: int | None
    max_bytes: int | None
    truncate_bytes: int | None


class Mix(MixSettings, frozen=True):
    """The same, with each entry replaced by its corpora."""

    shares: dict[str, float]  # With no budget.
    groups: list[Group]  # With a budget.
    entries: dict[str, str]  # Corpus -> the name by which the dataset takes it.

    @property
    def corpora(self) -> list[str]:
        return sorted(self.entries)


def mix_of(settings: MixSettings, entries: dict[str, str], *, check_all: bool = True) -> Mix:
    """`entries` has each corpus that there is, with the config's entry that it came from.

    Unless `check_all`, it may lack those that get no share.
    """

    def members(key: str) -> list[str]:
        names = [key] if key in entries else [c for c in entries if entries[c] == key]
        if names or not (given[key] or check_all):
            return names
        raise ToksmithError(f"no corpus is named {key}; {nearest(key, entries)}")

    shares: dict[str, float] = {}
    groups, given = [], settings.proportions or settings.weights
    if settings.budget is None:
        # A corpus's own share outranks that of its entry.
        for key in sorted(given or entries, key=entries.__contains__):
            shares |= dict.fromkeys(members(key), given.get(key, 1.0))
    else:
        for key, weight in sorted(given.items()):
            names = [name for name in members(key) if name == key or name not in given]
            if weight and names:
                groups.append(Group(weight, names))
        groups = groups or [Group(1.0, sorted(entries))]
    shares = {name: share for name, share in sorted(shares.items()) if share}
    taken = {*shares, *(name for group in groups for name in group.corpora)}
    return Mix(
        **msgspec.structs.asdict(settings),
        shares=shares,
        groups=groups,
        entries={name: name if name in given else entries[name] for name in sorted(taken)},
    )


class Taken(msgspec.Struct):
    """Where one corpus's bytes went in one dataset. The first two are in the mix's unit."""

    asked: int = 0
    achieved: int = 0
    held_out: int = 0
    duplicates: int = 0
    filtered: int = 0
    not_sampled: int = 0
    chosen: int = 0  # Before truncation and repeats.
    written: int = 0  # After them.


class ShardSize(msgspec.Struct):
    trained_on: int = 0  # Bytes, counted once.
    written: int = 0  # Bytes, with repeats.
