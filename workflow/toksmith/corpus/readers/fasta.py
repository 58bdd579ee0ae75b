"""FASTA: a sequence is a document, without its `>` line and its line ends."""

from collections.abc import Iterator

import numpy as np

from toksmith.arrays import Texts, as_arrow, as_ragged, slices
from toksmith.corpus.readers import split_name, text
from toksmith.corpus.readers.pieces import Pieces
from toksmith.corpus.readers.records import LINE_ENDS, blocks, valid_text
from toksmith.corpus.readers.source import Source
from toksmith.errors import ToksmithError
from toksmith.kernels.ragged import Array, Ragged
from toksmith.kernels.records import find_records

LONGEST_SEQUENCE = 1 << 30  # Wheat's largest chromosome has 850 million bases.


def read(source: Source) -> Iterator[Texts | bytes | Pieces]:
    if source.head(4096).lstrip()[:1] not in b">;":
        if split_name(source.part.path).suffix != ".fa":  # That also stands for Persian.
            raise ToksmithError(f"{source.part.path} does not start with `>`. Correct `format`.")
        source.format = "text"
        yield from text.read(source)
        return
    unfinished: list[Array] = []  # Of the sequence that runs into the next block.
    for block in blocks(source, LINE_ENDS):
        starts, ends = find_records(block.data, LINE_ENDS)
        is_title = block.data[starts] == ord(">")
        is_note = is_title | (block.data[starts] == ord(";"))
        source.skip("header or comment", (ends - starts)[is_note].sum(), is_note.sum())
        letters = as_ragged(slices(block.data, starts, np.where(is_note, starts, ends)))
        cuts = letters.offsets[:-1][is_title]
        unfinished.append(letters.flat[: cuts[0] if len(cuts) else None])
        if sum(map(len, unfinished)) > LONGEST_SEQUENCE:
            raise ToksmithError(f"{source.part.path} has a sequence over the limit of 1 GiB.")
        if len(cuts):
            yield _sequences(source, _as_one(unfinished), block.offset)
            yield _sequences(source, Ragged(letters.flat, cuts), block.offset)
            unfinished = [letters.flat[cuts[-1] :]]
    yield _sequences(source, _as_one(unfinished), "its last sequence")


def _as_one(parts: list[Array]) -> Ragged:
    whole = np.concatenate([np.empty(0, np.uint8), *parts])
    return Ragged.from_lengths(whole, [len(whole)] if len(whole) else [])


def _sequences(source: Source, letters: Ragged, place: int | str) -> Texts:
    return valid_text(source, as_arrow(letters), lambda _row, _byte: place)[0]
