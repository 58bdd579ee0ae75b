"""Where every byte of every corpus went."""

from collections.abc import Sequence

import msgspec

from toksmith.corpus.contents import Description
from toksmith.corpus.parts import FAILS_WHERE, Skipped
from toksmith.corpus.sampling.mix import ShardSize, Taken

PARTS = ("trained_on", "held_out", "not_sampled", "duplicates", "filtered", "skipped")
_EXAMPLES = 3


class Account(msgspec.Struct, frozen=True):
    """A row of accounts.csv. `found` is the sum of the `PARTS`."""

    dataset: str
    corpus: str
    found: int
    trained_on: int
    held_out: int
    not_sampled: int
    duplicates: int
    filtered: int
    skipped: int
    with_repeats: int
    asked: int
    achieved: int


class Reason(msgspec.Struct):
    """All that one corpus left out for one reason."""

    corpus: str
    reason: str
    records: int = 0
    bytes: int = 0
    examples: list[str] = []


def account(
    dataset: str,
    corpus: Description,
    taken: Taken,
    shards: Sequence[ShardSize],
    evaluated: int,
) -> Account:
    trained_on = sum(shard.trained_on for shard in shards)
    unread = sum(row.bytes for row in corpus.skipped)
    failing = sum(row.bytes for row in corpus.skipped if row.reason == FAILS_WHERE)
    return Account(
        dataset,
        corpus.corpus,
        found=corpus.contents.bytes + unread,
        trained_on=trained_on,
        held_out=evaluated,
        # Past the cap, a held-out document is neither evaluated nor trained on.
        not_sampled=taken.not_sampled + taken.held_out - evaluated,
        duplicates=taken.duplicates,
        filtered=taken.filtered + taken.chosen - trained_on + failing,
        skipped=unread - failing,
        with_repeats=sum(shard.written for shard in shards),
        asked=taken.asked,
        achieved=taken.achieved,
    )


def by_reason(skipped: Sequence[Skipped], *, apart: bool = True) -> list[Reason]:
    """For each corpus, or unless `apart` for all together."""
    reasons: dict[tuple[str, str], Reason] = {}
    for row in skipped:
        corpus = row.corpus if apart else ""
        reason = reasons.setdefault((corpus, row.reason), Reason(corpus, row.reason))
        reason.records += row.records
        reason.bytes += row.bytes
        if len(reason.examples) < _EXAMPLES:
            reason.examples.append(row.path.encode(errors="backslashreplace").decode())
    return list(reasons.values())
