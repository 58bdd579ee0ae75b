"""Documents, bytes, characters, words and tokens."""

import numpy as np

from toksmith.arrays import as_ragged
from toksmith.evaluation.subject import Batch, Subject, Tally
from toksmith.kernels.ragged import Array


def prepare(_subject: Subject) -> Tally:
    def tally(batch: Batch) -> dict[str, Array]:
        counts = {
            "documents": np.ones(batch.ids.rows),
            "bytes": as_ragged(batch.documents).lengths,
            "characters": batch.sizes[:, 0],
            "tokens": batch.ids.lengths,
        }
        return counts | ({"words": batch.sizes[:, 1]} if batch.text.spaced else {})

    return tally
