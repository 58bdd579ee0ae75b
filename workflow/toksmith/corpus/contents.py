"""What a corpus turned out to hold, as a run's summary and `toksmith inspect` tell it."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

import msgspec

from toksmith.corpus.parts import NOT_A_NOTEBOOK, NOT_UTF8, ReadAs, Skipped
from toksmith.errors import ToksmithError

if TYPE_CHECKING:
    from toksmith.corpus.readers.pieces import Pieces

_MARKER = re.compile(rb"<[!-;=?-~]{1,40}>|\[[A-Z_]{2,20}\]")  # As special tokens are spelt.
_SEARCHED, _FEW_DOCUMENTS = 1 << 20, 100
_MAX_UNREADABLE_FRACTION = 0.01


class Contents(msgspec.Struct):
    documents: int = 0
    bytes: int = 0
    start: str = ""  # Of one document.
    markers: dict[str, int] = {}  # The commonest in its first `searched` bytes.
    searched: int = 0

    def add(self, pieces: "Pieces", *, is_plain_text: bool) -> None:
        from toksmith.arrays import as_ragged

        rows, documents = as_ragged(pieces.texts), int((pieces.positions == 0).sum())
        if not self.bytes:
            self.start = rows.slice(0, 1).flat[:400].tobytes().decode(errors="ignore")[:100]
            if is_plain_text and documents < _FEW_DOCUMENTS:
                found = Counter(_MARKER.findall(head := rows.flat[:_SEARCHED].tobytes()))
                self.markers = {text.decode(): count for text, count in found.most_common(20)}
                self.searched = len(head)
        self.documents += documents
        self.bytes += len(rows.flat)


def total(parts: Iterable[Contents]) -> Contents:
    whole, markers = Contents(), Counter[str]()
    for part in parts:
        whole.start = whole.start if whole.documents else part.start
        whole.documents += part.documents
        whole.bytes += part.bytes
        whole.searched += part.searched
        markers.update(part.markers)
    whole.markers = dict(markers)
    return whole


def require_readable(corpus: str, text_size: int, skipped: Iterable[Skipped]) -> None:
    """Under `on_error: stop`, refuse a directory if over 1% of its bytes could not be read."""
    unreadable = [row for row in skipped if row.reason in (NOT_UTF8, NOT_A_NOTEBOOK)]
    lost_size = sum(row.bytes for row in unreadable)
    if lost_size > _MAX_UNREADABLE_FRACTION * (text_size + lost_size):
        largest = max(unreadable, key=lambda row: row.bytes)
        hint = "Set its `encoding`" if largest.reason == NOT_UTF8 else "Fix them"
        raise ToksmithError(
            f"{lost_size / (text_size + lost_size):.1%} of corpus {corpus} is {largest.reason}, "
            f"such as {largest.path}. {hint}, `exclude` those files, or set `on_error: skip`."
        )


class Description(msgspec.Struct, frozen=True):
    corpus: str
    entry: str  # The config's name for it, or for the entry whose `each` or `group_by` made it.
    read_as: list[ReadAs]
    contents: Contents
    skipped: list[Skipped]
    has_separator: bool
