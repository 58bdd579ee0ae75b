"""Tokens that stand for text which the vocabulary lacks."""

import numpy as np

from toksmith.evaluation.subject import Batch, Subject, Tally
from toksmith.kernels.ragged import Array
from toksmith.words.byte_alphabet import BYTE_PIECES


def prepare(subject: Subject) -> Tally:
    engine, pieces = subject.tokenizer.engine, set(BYTE_PIECES)
    kinds = np.array(
        [
            token in pieces or (len(spelling) == 1 and not spelling.isascii())
            for token, spelling in zip(engine.tokens, engine.spellings, strict=True)
        ],
        np.uint8,
    )
    if subject.tokenizer.unk_id is not None:
        kinds[subject.tokenizer.unk_id] = 2

    def tally(batch: Batch) -> dict[str, Array]:
        ids, bounds = batch.ids.flat, batch.ids.offsets - batch.ids.offsets[0]
        found = np.flatnonzero(kinds.take(ids).view(bool))
        return {
            name: np.diff(np.searchsorted(found[kinds[ids[found]] == kind], bounds))
            for name, kind in (("fallback", 1), ("unknown", 2))
        }

    return tally
