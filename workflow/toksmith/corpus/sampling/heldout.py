"""Of the candidates that each shard kept, one corpus's text to evaluate on and to fit on."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from toksmith.arrays import TEXT, Texts
from toksmith.corpus.sampling.batches import GroupBatches
from toksmith.corpus.sampling.lowest import Lowest
from toksmith.corpus.sampling.mix import Division
from toksmith.kernels.ragged import Array


class Candidates(NamedTuple):
    shards: Sequence[GroupBatches]
    most_bytes: int
    excluded_ranks: Array


def heldout_and_fit(
    heldout: Candidates, fit: Candidates, division: Division | None
) -> tuple[Texts, Texts]:
    if not division:
        return _lowest(heldout).texts(), _lowest(fit).texts()
    shards = [*heldout.shards, *fit.shards]
    text = _lowest(Candidates(shards, 1, np.empty(0, np.uint64))).texts()[0].as_py().encode()
    others = _lowest(fit._replace(shards=shards)).texts()
    held, rest = ([text[a:b] for a, b in spans] for spans in (division.held, division.rest))
    return pa.array(held, TEXT), pa.concat_arrays([pa.array(rest, TEXT), others])


def collect_hash_held_ranks(inventories: Iterable[GroupBatches]) -> Array:
    """Return the ranks of the documents that the hash alone would hold out."""
    batches = (batch for inventory in inventories for batch in inventory)
    ranks = [batch["rank"].filter(batch["held"]).to_numpy() for batch in batches]
    return np.concatenate([np.empty(0, np.uint64), *ranks])


def _lowest(candidates: Candidates) -> Lowest:
    lowest = Lowest(candidates.most_bytes)
    for batch in (batch for shard in candidates.shards for batch in shard):
        ranks = batch["rank"].to_numpy()
        lowest.add(ranks, batch["text"], ~np.isin(ranks, candidates.excluded_ranks))
    return lowest
