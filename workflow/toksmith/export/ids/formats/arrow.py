"""An Arrow file with the columns `corpus` and `ids`."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from toksmith.arrays import as_lists, corpus_column
from toksmith.export.ids.batches import IdBatch, StoredIds
from toksmith.export.ids.formats.target import Target, Write

SUFFIXES = (".arrow",)


@contextmanager
def shard(target: Target) -> Iterator[Write]:
    lists = pa.large_list(pa.from_numpy_dtype(target.dtype))
    schema = pa.schema({"corpus": corpus_column([], target.corpora).type, "ids": lists})
    with pa.ipc.new_file(str(target.path(".arrow")), schema) as writer:

        def write(batch: IdBatch) -> None:
            ids = batch.ids.mapped() if isinstance(batch.ids, StoredIds) else batch.ids
            columns = [corpus_column(batch.corpora, target.corpora), as_lists(ids)]
            writer.write_batch(pa.record_batch(columns, schema))

        yield write
