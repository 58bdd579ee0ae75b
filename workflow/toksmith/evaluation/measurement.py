"""What evaluation takes and gives, as it passes between jobs. Nothing here measures anything."""

import base64
import gzip
import json
from typing import NamedTuple

import msgspec

from toksmith.store.artifacts import StoredFile
from toksmith.store.digests import as_json


class TextProfile(msgspec.Struct, frozen=True):
    documents: int
    bytes: int
    spaced: bool  # Is it mostly in scripts that put spaces between words?


class EvaluationText(msgspec.Struct, frozen=True):
    profile: TextProfile
    files: list[StoredFile]
    sizes: StoredFile
    letters: StoredFile | None

    @classmethod
    def of(
        cls, profile: TextProfile, made: dict[str, StoredFile], prefix: str = ""
    ) -> "EvaluationText":
        """From the files of an artifact. Their names start with `prefix` if it has many texts."""
        text, sizes = made[f"{prefix}text.arrow"], made[f"{prefix}sizes.npy"]
        return cls(profile, [text], sizes, made.get(f"{prefix}letters.arrow"))


MAX_TRAIN_OVERLAP = 0.01  # Above this fraction, a text does not count towards the recommendation.


class OverlapMatches(msgspec.Struct, frozen=True):
    """The .npz files in which the stage `overlap` lists what it found in training text."""

    line_files: list[StoredFile]
    document_files: list[StoredFile]


class OverlapText(msgspec.Struct, frozen=True):
    files: list[StoredFile]
    is_holdout: bool = False
    is_divided: bool = False  # It is pieces of the one document that the fallback hold-out divides.


class TextOverlap(msgspec.Struct, frozen=True):
    """How one evaluation text relates to the training text, as fractions of its bytes."""

    by_tokenizer: dict[str, float]  # `train_overlap`. A reference has none.
    piece_fraction: float  # In a hold-out: pieces of documents whose other pieces are trained on.

    @property
    def max_fraction(self) -> float:
        return max(self.by_tokenizer.values(), default=0)

    @property
    def is_trained_on(self) -> bool:
        return self.max_fraction > MAX_TRAIN_OVERLAP

    @property
    def has_pieces(self) -> bool:
        return self.piece_fraction > MAX_TRAIN_OVERLAP


class SplitLimit(msgspec.Struct, frozen=True):
    """A split that cuts a text into far more words than it need."""

    times_as_many: float  # As the default pattern does.
    bytes_per_word: float  # No vocabulary gives more bytes a token.


class TextMeasurement(msgspec.Struct, frozen=True):
    sums: dict[str, list[float]]  # A tally's name -> its sum in each group of documents.
    figures: dict[str, float]  # The metrics that are no ratio of sums.
    split_limit: SplitLimit | None = None


class NarrowToken(NamedTuple):
    documents: int
    example: str


class Health(msgspec.Struct, frozen=True):
    """Of a vocabulary itself."""

    faults: dict[str, list[int]]  # A metric -> the ids that it counts.
    narrow: dict[int, NarrowToken]
    longest: list[int]
    scripts: dict[str, int]  # How many learned tokens each has.
    figures: dict[str, int]

    @property
    def listed(self) -> dict[str, list[int]]:
        """What weak_tokens.csv has. Every byte-level BPE has many parts of characters."""
        faults = {name: ids for name, ids in self.faults.items() if name != "partial_utf8_tokens"}
        return faults | {"longest_token": self.longest}

    @property
    def metrics(self) -> dict[str, int]:
        return {metric: len(ids) for metric, ids in self.faults.items()} | self.figures


class Measurement(msgspec.Struct, frozen=True):
    """One tokenizer on all texts."""

    texts: list[TextMeasurement]
    health: Health
    sampled: list[str]  # The metrics that were counted in only a sample of the training text.


class Showcase(msgspec.Struct, frozen=True):
    """What the page shows of a tokenizer."""

    vocabulary: str  # Packed.
    model: str  # Packed.
    excerpts: list[list[str]]  # Of each text. They are the same for every tokenizer.
    ids: list[list[list[int]]]  # Of those.
    labels: dict[int, str]  # Of the tokens that its health lists.


def packed(value: object) -> str:
    """As the page holds large data: JSON, gzipped, in base64."""
    text = json.dumps(as_json(value), ensure_ascii=False, separators=(",", ":"))
    raw = text.encode(errors="backslashreplace")  # A file's name need not be UTF-8.
    return base64.b64encode(gzip.compress(raw, 2, mtime=0)).decode()


class Comparison(msgspec.Struct, frozen=True):
    seed: int
    baseline: str
    languages: list[str]  # The texts that are parallel.
    reference: str | None  # The language that parity is measured against.


class Interval(NamedTuple):
    value: float
    low: float | None = None
    high: float | None = None


class Row(NamedTuple):
    """Of metrics.csv."""

    tokenizer: str
    text: str
    metric: str
    value: float
    low: float | None = None
    high: float | None = None


class Standing(msgspec.Struct, frozen=True):
    """A row of summary.csv. Its figures are geometric means, in which each text counts alike."""

    tokenizer: str
    bytes_per_token: float
    relative_tokens: Interval
    bits_per_byte: float | None
    relative_bits: Interval | None
    trigram_bits_per_byte: float | None
    relative_trigram_bits: Interval | None
    round_trip: float  # On its worst text, parallel ones too.
    unknown_rate: float  # Likewise.


class Verdict(msgspec.Struct, frozen=True):
    headline: str
    details: list[str] = []
    choice: str | None = None


class Table(msgspec.Struct, frozen=True):
    rows: list[Row]
    standings: list[Standing]  # Fewest tokens first. There are none if there is no text.
    misses: dict[str, list[str]]  # Of `evaluation.require`, by tokenizer.
    averaged: list[str]  # The texts that those are means over.
    verdict: Verdict
    overlaps: dict[str, TextOverlap]  # By text.
