"""Measure `train_overlap`: the fraction of an evaluation text's bytes that training has seen.

A hold-out is compared with the dataset by document hash. Any other text is compared line by line,
because the same file may be divided into documents differently on the two sides. There, a line
counts if it is a whole training document, or if training has nearly all lines of its document.
Lines that are merely common, such as a licence header, therefore do not count.
"""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from toksmith.arrays import Texts, as_ragged, read_batches, read_texts
from toksmith.corpus.sampling.selection import DIVIDED
from toksmith.evaluation.measurement import OverlapMatches, OverlapText, TextOverlap
from toksmith.kernels.fingerprint import fingerprints
from toksmith.kernels.ragged import Array
from toksmith.store.artifacts import StoredFile

MIN_CONTAINED_FRACTION = 0.9  # Of a document's bytes, for the whole document to count.
_FILTER_SIZE = 1 << 23


class Lines(NamedTuple):
    """The non-blank lines of some documents, without leading and trailing whitespace."""

    hashes: Array
    sizes: Array
    document_indices: Array


class LineMatches(NamedTuple):
    """Hashes of the evaluation lines that occur in training text."""

    anywhere: Array
    as_documents: Array  # As the only line of a training document.


class DocumentMatches(NamedTuple):
    """Ranks of held-out documents."""

    trained: Array  # A dataset has a copy.
    pieces: Array  # It is a piece of a longer document.


def measure_overlap(
    text: OverlapText, matches: Mapping[str, OverlapMatches], seed: int
) -> TextOverlap:
    """Combine the `matches` in each tokenizer's training text into the figures for one text."""
    paths = [file.checked() for file in text.files]

    @cache  # Most tokenizers share their training text.
    def measure(files: tuple[StoredFile, ...]) -> float:
        if not text.is_holdout:
            return _measure_line_overlap(paths, [LineMatches(**_load(file)) for file in files])
        return _measure_rank_fraction(paths, (_load(file)["trained"] for file in files), seed)

    by_tokenizer = {
        tokenizer: measure(tuple(match.document_files if text.is_holdout else match.line_files))
        for tokenizer, match in matches.items()
    }
    piece_fraction = float(text.is_divided and bool(matches))
    if text.is_holdout and not text.is_divided:
        files = {file for match in matches.values() for file in match.document_files}
        piece_fraction = _measure_rank_fraction(paths, (_load(f)["pieces"] for f in files), seed)
    return TextOverlap(by_tokenizer, piece_fraction)


def hash_lines(texts: Texts) -> Lines:
    line_lists = pc.split_pattern(texts, "\n")
    lines = as_ragged(pc.ascii_trim_whitespace(line_lists.flatten()))
    is_filled = lines.lengths > 0
    return Lines(
        fingerprints(lines, seed=0)[0][is_filled],
        lines.lengths[is_filled],
        line_lists.value_parent_indices().to_numpy()[is_filled],
    )


def collect_line_hashes(paths: Iterable[Path]) -> Array:
    """Return the sorted, distinct line hashes of Arrow files of text."""
    return _merge_hashes(hash_lines(texts).hashes for texts in read_texts(paths))


def find_line_matches(training_file: Path, line_hashes: Array) -> LineMatches:
    """Look for the sorted `line_hashes` in an Arrow file of training text."""
    may_match = np.zeros(_FILTER_SIZE, bool)  # It spares most lines the binary search.
    may_match[line_hashes % _FILTER_SIZE] = True
    anywhere, as_documents = [], []
    for texts in read_texts([training_file]):
        lines = hash_lines(texts)
        rows = np.flatnonzero(may_match[lines.hashes % _FILTER_SIZE])
        rows = rows[_test_membership(lines.hashes[rows], line_hashes)]
        is_only_line = np.bincount(lines.document_indices)[lines.document_indices[rows]] == 1
        anywhere.append(lines.hashes[rows])
        as_documents.append(lines.hashes[rows[is_only_line]])
    return LineMatches(_merge_hashes(anywhere), _merge_hashes(as_documents))


def _measure_line_overlap(text_files: list[Path], matches: list[LineMatches]) -> float:
    anywhere = _merge_hashes(match.anywhere for match in matches)
    as_documents = _merge_hashes(match.as_documents for match in matches)
    overlap_bytes = total_bytes = 0
    for lines in map(hash_lines, read_texts(text_files)):
        is_match = _test_membership(lines.hashes, anywhere)
        matched_sizes = np.bincount(lines.document_indices, lines.sizes * is_match)
        document_sizes = np.bincount(lines.document_indices, lines.sizes)
        is_contained = matched_sizes >= MIN_CONTAINED_FRACTION * document_sizes
        is_overlap = is_match & is_contained[lines.document_indices]
        is_overlap |= _test_membership(lines.hashes, as_documents)
        overlap_bytes += int(lines.sizes[is_overlap].sum())
        total_bytes += int(lines.sizes.sum())
    return overlap_bytes / max(total_bytes, 1)


def collect_ranks(paths: Iterable[Path], seed: int) -> Array:
    """Return the sorted, distinct ranks of the documents in Arrow files of text."""
    return _merge_hashes(fingerprints(as_ragged(texts), seed)[1] for texts in read_texts(paths))


def find_document_matches(inventory: Path, choices: Path, ranks: Array) -> DocumentMatches:
    """Look for the sorted `ranks` among the documents of one shard."""
    all_choices, start = np.memmap(choices, np.uint8, "r"), 0
    trained, pieces = [], []
    for batch in read_batches(inventory):
        batch_choices = all_choices[start : (start := start + batch.num_rows)]
        batch_ranks, is_later_piece = batch["rank"].to_numpy(), batch["position"].to_numpy() > 0
        is_match = _test_membership(batch_ranks, ranks)
        is_piece = is_later_piece | np.append(is_later_piece[1:], False)
        trained.append(batch_ranks[is_match & (batch_choices > 0) & (batch_choices < DIVIDED)])
        pieces.append(batch_ranks[is_match & is_piece])
    return DocumentMatches(_merge_hashes(trained), _merge_hashes(pieces))


def _measure_rank_fraction(text_files: list[Path], ranks: Iterable[Array], seed: int) -> float:
    """Return the fraction of the text's bytes that is in documents with one of the `ranks`."""
    merged_ranks, matched_bytes, total_bytes = _merge_hashes(ranks), 0, 0
    for documents in map(as_ragged, read_texts(text_files)):
        is_match = _test_membership(fingerprints(documents, seed)[1], merged_ranks)
        matched_bytes += int(documents.lengths[is_match].sum())
        total_bytes += int(documents.lengths.sum())
    return matched_bytes / max(total_bytes, 1)


@cache
def _load(file: StoredFile) -> dict[str, Array]:
    with np.load(file.checked()) as arrays:
        return dict(arrays)


def _merge_hashes(arrays: Iterable[Array]) -> Array:
    return np.unique(np.concatenate([np.empty(0, np.uint64), *arrays]))


def _test_membership(values: Array, sorted_values: Array) -> Array:
    """Return a flag for each of `values`. Unlike np.isin, it does not sort on every call."""
    if not len(sorted_values):
        return np.zeros(len(values), bool)
    indices = np.searchsorted(sorted_values, values).clip(max=len(sorted_values) - 1)
    return np.asarray(sorted_values[indices] == values)
