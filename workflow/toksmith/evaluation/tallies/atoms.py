"""SMILES atoms, and those that a token boundary falls inside."""

import numpy as np

from toksmith.arrays import as_ragged
from toksmith.evaluation.subject import Batch, Subject, Tally
from toksmith.kernels.ragged import Array
from toksmith.kernels.split import END, Scanner
from toksmith.recipe.patterns import PATTERNS
from toksmith.words.splitter import pattern_splitter

_STARTS_AN_ATOM = np.isin(np.arange(256), list(b"[*BCNOPSFIbcnops"))


def prepare(subject: Subject) -> Tally:
    token_lengths = subject.spellings.lengths

    def tally(batch: Batch) -> dict[str, Array]:
        if not batch.text.smiles:
            return {}
        documents, ids = as_ragged(batch.documents), batch.ids
        units = Scanner(pattern_splitter(PATTERNS["smiles"]).automaton).split(documents)
        first_bytes = units.values[units.offsets[:-1]]
        marks = np.flatnonzero(first_bytes == END)  # One before each document, and one after all.
        is_atom = _STARTS_AN_ATOM[first_bytes]
        # Only where the tokens' lengths add up to the text's do we know where their ends fall.
        ends = np.append(0, np.cumsum(token_lengths[ids.flat]))
        passed = ends[ids.offsets - ids.offsets[0]]
        aligned = np.diff(passed) == documents.lengths
        ends = ends[1:] + np.repeat(units.offsets[marks[:-1]] + 1 - passed[:-1], ids.lengths)
        ends = ends[np.repeat(aligned, ids.lengths)]
        between_units = np.zeros(units.offsets[-1] + 1, bool)
        between_units[units.offsets] = True
        is_split = np.zeros(units.rows, bool)
        is_split[np.searchsorted(units.offsets, ends[~between_units[ends]]) - 1] = True
        return {
            name: np.add.reduceat(counted, marks[:-1], dtype=np.int32) * aligned
            for name, counted in (("atoms", is_atom), ("split_atoms", is_atom & is_split))
        }

    return tally
