"""A dataset's distinct words in the store, as training and evaluation both read them."""

from functools import partial
from typing import TYPE_CHECKING

import msgspec

from toksmith.store.artifacts import StoredFile
from toksmith.words.budget import Combined, kept_size, threshold_for

if TYPE_CHECKING:
    from toksmith.training.task import CountTable


class Words(msgspec.Struct, frozen=True):
    """Of one range of hashes."""

    corpus: str  # Empty unless corpora are kept apart.
    found: Combined
    files: dict[str, StoredFile]


class CountedWords(msgspec.Struct, frozen=True):
    ranges: list[Words]
    budget: int | None

    @property
    def threshold(self) -> int:
        """Words that occur less often are sampled."""
        return threshold_for([one.found for one in self.ranges], self.budget)

    @property
    def kept_bytes(self) -> int:
        return kept_size([one.found for one in self.ranges], self.threshold)

    def tables(self) -> list["CountTable"]:
        from toksmith.training.task import CountTable
        from toksmith.words.combining import read_part

        threshold = self.threshold
        return [
            CountTable(one.corpus, partial(read_part, path, part, threshold))
            for one in self.ranges
            if one.found.parts and (path := one.files["words.arrow"].checked())
            for part in range(one.found.parts)
        ]
