"""Look at the start of a corpus, for `toksmith inspect` and `init`. Its size does not matter."""

import time
from typing import NamedTuple

from toksmith.corpus.contents import Contents, Description, require_readable
from toksmith.corpus.listing.corpora import list_corpora
from toksmith.corpus.listing.names import File
from toksmith.corpus.listing.walk import OwnFiles
from toksmith.corpus.parts import OTHER_SPLIT, ReadAs, Skipped
from toksmith.corpus.readers.documents import documents
from toksmith.corpus.readers.fields import Field
from toksmith.corpus.readers.source import Source
from toksmith.corpus.settings import Corpus
from toksmith.errors import ToksmithError

MOST_NAMES = 10_000
_SECONDS = 0.4


class Inspection(NamedTuple):
    description: Description  # Of what was read.
    files: int
    stored_bytes: int
    saw_every_name: bool
    share_read: float  # Of the stored bytes.
    fields: list[Field]
    corpora: list[str]  # Those of `each` or `group_by` that were seen.
    problem: str | None  # What would stop a run.

    @property
    def has_other_splits(self) -> bool:
        return any(row.reason == OTHER_SPLIT for row in self.description.skipped)


def inspect(name: str, corpus: Corpus, own: OwnFiles = OwnFiles()) -> Inspection:  # noqa: B008
    listing = list_corpora(name, corpus, own, MOST_NAMES)
    files = _varied([file for files in listing.files.values() for file in files])
    deadline, contents, groups, problem = time.monotonic() + _SECONDS, Contents(), set(), None
    sources = [Source(file.part, listing.options, glance=deadline) for file in files]

    def list_skipped() -> list[Skipped]:
        return [row for source in sources for row in source.list_skipped(name)]

    try:
        for pieces in documents(sources):
            contents.add(pieces, is_plain_text=True)
            groups.add(pieces.group)
        if corpus.on_error == "stop" and time.monotonic() < deadline and not listing.is_partial:
            require_readable(name, contents.bytes, list_skipped())
    except ToksmithError as error:
        problem = str(error)
    skipped = listing.left_out + list_skipped()
    read_as = set[ReadAs]().union(*(source.findings.read_as for source in sources))
    seen = {way.format for way in read_as}
    if problem or not seen:
        read_as |= {ReadAs(file.format) for file in files if file.format not in seen}
    stored = sum(file.stamp.size for file in files)
    return Inspection(
        Description(name, name, sorted(read_as), contents, skipped, bool(corpus.separator)),
        len(files),
        stored,
        not listing.is_partial,
        sum(source.stored_bytes_read for source in sources) / stored if stored else 1,
        next((source.findings.fields for source in sources if source.findings.fields), []),
        sorted(groups - {""}) or (list(listing.files) if corpus.each else []),
        problem,
    )


def _varied(files: list[File]) -> list[File]:
    """In an order whose start stands for them all: one of each format, then a few of each part."""
    stride = 1 + len(files) // 100
    spread = [file for start in range(stride) for file in files[start::stride]]
    firsts = {file.format: file for file in reversed(spread)}
    return [*reversed(firsts.values()), *(f for f in spread if firsts[f.format] is not f)]
