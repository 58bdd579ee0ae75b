"""Write the documents that a dataset chose from one shard's sources."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from toksmith.arrays import (
    TEXT,
    Texts,
    as_ragged,
    batch_writer,
    labelled,
    slices,
)
from toksmith.corpus.readers.documents import documents
from toksmith.corpus.readers.pieces import DocumentHashes, Pieces
from toksmith.corpus.readers.source import Source
from toksmith.corpus.sampling.mix import Division, ShardSize
from toksmith.corpus.sampling.selection import bytes_taken, copies_in, is_divided
from toksmith.kernels.ragged import Array


def write_shard(
    sources: Sequence[Source],
    choices: Path,
    corpora: dict[str, str],
    divisions: Sequence[Division],
    truncate: int | None,
    path: Path,
) -> dict[str, ShardSize]:
    """`corpora` maps a group to its corpus. `divisions` has one item for each divided row."""
    all_choices, start = np.memmap(choices, np.uint8, "r"), 0
    names, remaining_divisions = list(corpora.values()), iter(divisions)
    sizes: dict[str, ShardSize] = {}
    document_hashes = DocumentHashes()
    with batch_writer(path) as write:
        for pieces in documents(sources):
            chosen = all_choices[start : (start := start + len(pieces.texts))]
            copies, continues = copies_in(chosen), pieces.continues
            hashes = document_hashes.of(pieces)
            if not copies.any():
                continue
            corpus = corpora[pieces.group]
            if (divided := is_divided(chosen)).any():
                batch_divisions = list(islice(remaining_divisions, int(divided.sum())))
                pieces, rows, continues = _without_held_pieces(pieces, divided, batch_divisions)
                copies, hashes = copies[rows], hashes[rows]
            texts = (
                truncated(pieces.texts, pieces.positions, truncate) if truncate else pieces.texts
            )
            lengths = as_ragged(texts).lengths
            copies[lengths == 0] = 0
            size = sizes.setdefault(corpus, ShardSize())
            size.trained_on += int(lengths[copies > 0].sum())
            size.written += int(lengths @ copies)
            for copy in range(copies.max(initial=0)):
                kept = copies > copy
                columns = labelled(corpus, texts if kept.all() else texts.filter(kept), among=names)
                # A repeat holds no new words, but counts its own anew.
                columns["document"] = pa.array(hashes[kept] + np.uint32(copy << 16))
                write(columns | {"continues": pa.array((continues & np.roll(kept, 1))[kept])})
    return sizes


def _without_held_pieces(
    pieces: Pieces, divided: Array, divisions: list[Division]
) -> tuple[Pieces, Array, Array]:
    """Also returns the row that each new piece is from, and whether it continues the one before."""
    values, offsets = as_ragged(pieces.texts)
    piece_counts = np.ones(len(divided), np.int64)
    piece_counts[divided] = [len(division.rest) for division in divisions]
    rows = np.repeat(np.arange(len(divided)), piece_counts)
    starts, ends, is_part = offsets[rows], offsets[rows + 1], divided[rows]
    spans = np.array([span for division in divisions for span in division.rest], np.int64)
    ends[is_part] = starts[is_part] + spans[:, 1]
    starts[is_part] += spans[:, 0]
    positions = pieces.positions[rows] + starts - offsets[rows]
    rest = Pieces(slices(values, starts, ends, TEXT), positions, pieces.group)
    return rest, rows, rest.continues & (starts == np.roll(ends, 1))


def truncated(texts: Texts, positions: Array, truncate: int) -> Texts:
    rows = as_ragged(texts)
    starts = rows.offsets[:-1]
    ends = starts + bytes_taken(rows.lengths, positions, truncate)
    for _ in range(3):  # Back to the start of a character.
        cut = np.flatnonzero(ends < rows.offsets[1:])
        ends[cut] -= rows.values[ends[cut]] & 0xC0 == 0x80
    return slices(rows.values, starts, ends, TEXT)
