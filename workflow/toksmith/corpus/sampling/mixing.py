"""Decide how many copies of each document a dataset takes.

In order: the hold-out, the length filters, duplicates, then the share. A share of 2.3 takes every
document twice, and once more if its rank is among the lowest 30%.
"""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from toksmith.corpus.readers.pieces import LONGEST
from toksmith.corpus.sampling.duplicates import mark_duplicates
from toksmith.corpus.sampling.mix import Mix, Taken
from toksmith.corpus.sampling.selection import (
    DIVIDED,
    DUPLICATE,
    FILTERED,
    HELD_OUT,
    Rows,
    Selection,
    bytes_taken,
)
from toksmith.errors import ToksmithError
from toksmith.kernels.ragged import Array

_RANKS = 2**64
_MANY_DOCUMENTS = 1000


def select(mix: Mix, selections: Sequence[Selection], scratch: Path) -> dict[str, Taken]:
    """Write each selection's choices. Returns, for each corpus, where its bytes went."""
    for selection in selections:
        _filter(selection, mix)
    if mix.deduplicate:
        mark_duplicates(selections, scratch)
    pools = {corpus: _Pool(mix) for corpus in dict.fromkeys(s.corpus for s in selections)}
    for selection in selections:
        pools[selection.corpus].add(selection)
    if mix.budget:
        asked = _share_budget(
            mix.budget, mix, {corpus: pool.size for corpus, pool in pools.items()}
        )
    else:
        asked = {corpus: mix.shares[corpus] * pool.size for corpus, pool in pools.items()}
    accounts = {}
    for corpus, pool in pools.items():
        if mix.budget:
            repeats, rest = divmod(asked[corpus], pool.size or 1)
            bound = pool.rank_at(rest)
        else:
            repeats, rest = divmod(mix.shares[corpus], 1)
            bound = pool.rank_at(rest * pool.size) if pool.is_coarse else pool.rank_near(rest)
        accounts[corpus] = pool.take(int(repeats), bound)
        accounts[corpus].asked = round(asked[corpus])
        if pool.is_coarse and abs(accounts[corpus].achieved - asked[corpus]) > asked[corpus] / 10:
            raise ToksmithError(
                f"An encoding takes whole documents, and those of corpus {corpus} are too long to "
                f"make up {asked[corpus]:,.0f} {mix.unit}. Take all of it, or cut its files into "
                "documents with `separator` or `format: lines`."
            )
    # A small corpus of an `each` or `group_by` entry may get nothing, but the entry may not.
    fed = {mix.entries[corpus] for corpus, taken in accounts.items() if taken.achieved}
    for corpus, pool in pools.items():
        if mix.entries[corpus] not in fed and (asked[corpus] or not (pool.size or mix.budget)):
            raise ToksmithError(
                f"The dataset gets no document of corpus {mix.entries[corpus]}. Raise its share, "
                "loosen the filters, or cut its files with `separator` or `format: lines`."
            )
    return accounts


def _filter(selection: Selection, mix: Mix) -> None:
    continued = selection.file_size  # The length of the document that runs past this batch.
    for rows in reversed(list(selection.rows())):
        last = np.append(rows.position[1:] == 0, True)
        lengths = (rows.position + rows.bytes)[last]
        lengths[-1] = continued or lengths[-1]
        whole = lengths[np.cumsum(last) - last]
        continued = int(whole[0]) if rows.position[0] else 0
        unfit = (whole < (mix.min_bytes or 0)) | (whole > (mix.max_bytes or math.inf))
        rows.choices[unfit | (rows.position >= (mix.truncate_bytes or math.inf))] = FILTERED
        rows.choices[rows.held] = HELD_OUT


def _share_budget(budget: int, mix: Mix, sizes: dict[str, int]) -> dict[str, float]:
    """How much of each corpus the budget asks for."""
    asked: dict[str, float] = {}
    total_weight = sum(group.weight for group in mix.groups)
    for group in mix.groups:
        weight, corpora = group.weight, group.corpora
        largest = max(sizes[corpus] for corpus in corpora) or 1
        pull = {c: (sizes[c] / largest) ** (1 / (mix.temperature or 1)) for c in corpora}
        for corpus in corpora:
            part = pull[corpus] / sum(pull.values()) if any(pull.values()) else 1 / len(corpora)
            asked[corpus] = asked.get(corpus, 0) + budget * weight / total_weight * part
    tightest = max(asked, key=lambda corpus: asked[corpus] / (sizes[corpus] or 1e-9))
    has, needs = sizes[tightest], asked[tightest]
    if needs > has * mix.max_repeats + 0.5:
        most = int(budget * has * mix.max_repeats / needs)
        repeat = f", or set `max_repeats: {math.ceil(needs / has)}`" if has else ""
        raise ToksmithError(
            f"The dataset needs {needs:,.0f} {mix.unit} of corpus {tightest}, which has "
            f"{has:,} to give. Lower `budget` to {most}, lower that corpus's weight{repeat}."
        )
    return asked


class _Pool:
    """The documents of one corpus that may be taken, measured in the dataset's unit."""

    def __init__(self, mix: Mix) -> None:
        self.truncate, self.in_characters = mix.truncate_bytes, mix.unit == "characters"
        self.selections: list[Selection] = []
        self.size = self.documents = self.longest = 0

    @property
    def is_coarse(self) -> bool:
        """Does one document weigh much? Only in an encoding, since training takes pieces."""
        return self.longest > max(LONGEST, self.size / 100)

    def add(self, selection: Selection) -> None:
        self.selections.append(selection)
        for rows in selection.rows():
            self.size += int(self.sizes(rows)[rows.open].sum())
            self.documents += int(rows.open.sum())
            self.longest = max(self.longest, int(rows.bytes[rows.open].max(initial=0)))

    def rows(self) -> Iterator[Rows]:
        return (rows for selection in self.selections for rows in selection.rows())

    def sizes(self, rows: Rows) -> Array:
        taken = bytes_taken(rows.bytes - rows.held_in_pieces, rows.position, self.truncate)
        return taken * rows.characters // rows.bytes if self.in_characters else taken

    def rank_at(self, amount: float) -> int:
        """The bound on rank that takes nearest to `amount`, found by two histograms."""
        if amount < 0.5:
            return 0
        prefix = 0
        for shift in (48, 32):
            histogram = np.zeros(1 << 16)
            for rows in self.rows():
                bins = (rows.rank >> np.uint64(shift)).astype(np.int64) - (prefix << 16)
                inside = rows.open & (bins >= 0) & (bins < 1 << 16)
                histogram += np.bincount(bins[inside], self.sizes(rows)[inside], 1 << 16)
            running = np.cumsum(histogram)
            crossing = min(int(np.searchsorted(running, amount)), (1 << 16) - 1)
            amount -= running[crossing] - histogram[crossing]
            prefix = prefix << 16 | crossing
        return (prefix + int(2 * amount >= histogram[crossing])) << 32

    def rank_near(self, share: float) -> int:
        """The bound for a proportion: the share itself, unless that misses by a percentage point.

        A bound that ignores the other documents lets an edit to one file rebuild only its shard.
        """
        bound = int(share * _RANKS)
        if share and self.documents >= _MANY_DOCUMENTS:
            least, most = (self.rank_at((share + slack) * self.size) for slack in (-0.009, 0.009))
            grid = _RANKS >> 10
            bound = min(max(bound, -(-least // grid) * grid), most // grid * grid)
        return bound

    def take(self, repeats: int, bound: int) -> Taken:
        """Take every document `repeats` times, and once more if its rank is below `bound`."""
        taken = Taken()

        def total(sizes: Array) -> int:
            return int(sizes.sum(dtype=np.int64))

        for rows in self.rows():
            is_open = rows.open
            copies = (repeats + (rows.rank < bound)) * is_open
            rows.choices[is_open] = copies[is_open]
            sizes = rows.bytes - rows.held_in_pieces
            taken.held_out += total(sizes[rows.choices == HELD_OUT]) + total(rows.held_in_pieces)
            taken.duplicates += total(sizes[rows.choices == DUPLICATE])
            taken.filtered += total(sizes[rows.choices == FILTERED])
            taken.not_sampled += total(sizes[rows.choices == 0])
            taken.chosen += total(sizes[copies > 0])
            taken.written += total(bytes_taken(sizes, rows.position, self.truncate) * copies)
            taken.achieved += total(self.sizes(rows) * copies)
            rows.choices[is_open & (rows.held_in_pieces > 0)] += DIVIDED
        return taken
