"""An encoding's settings and figures, as they pass between jobs and into its manifest."""

from typing import Literal

import msgspec

Split = Literal["train", "validation"]


class IdSettings(msgspec.Struct, frozen=True):
    """What decides the ids, and their order."""

    add_bos: bool = False
    add_eos: bool = False
    validation: float = 0
    shuffle_seed: int | None = None


class FileSettings(msgspec.Struct, frozen=True):
    """What decides the files that hold them."""

    format: str
    shard_tokens: int | None = None
    tokenizer_name: str = ""  # Only for a format that states it.


class Counts(msgspec.Struct):
    documents: int = 0
    tokens: int = 0
    lossy_documents: int = 0  # Their ids do not decode to their text.

    def add(self, other: "Counts") -> None:
        self.documents += other.documents
        self.tokens += other.tokens
        self.lossy_documents += other.lossy_documents


Tally = dict[Split, dict[str, Counts]]  # By split, and then by corpus.


class Run(msgspec.Struct, frozen=True):
    """Documents that lie one after another in a file of ids, in the order of their keys."""

    split: Split
    corpus: str | None  # None if it is shuffled.
    first_row: int  # In the table of documents.
    rows: int
    tokens: int


class Runs(msgspec.Struct, frozen=True):
    """What the ids of one source are made of."""

    corpora: list[str]  # As the table of documents numbers them.
    runs: list[Run]
    tally: Tally


class EncodedShard(msgspec.Struct, frozen=True):
    documents: int
    tokens: int
    dtype: str
    corpus: str | None  # None if it is shuffled.
    files: dict[str, str]  # Name -> digest.
