"""A folder for `datasets.load_from_disk`, with the column `input_ids`."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa

from toksmith.export.ids.batches import IdBatch, StoredIds
from toksmith.export.ids.formats.target import Target, Write
from toksmith.store.digests import digest_file, digest_json, write_json

SUFFIXES = (".arrow",)
_SCHEMA = pa.schema({"input_ids": pa.list_(pa.int32())})


def dtype(_target: Target) -> np.dtype[np.generic]:
    return np.dtype("int32")


@contextmanager
def shard(target: Target) -> Iterator[Write]:
    with pa.ipc.new_stream(str(target.path(".arrow")), _SCHEMA) as writer:

        def write(batch: IdBatch) -> None:
            ids = batch.ids.mapped() if isinstance(batch.ids, StoredIds) else batch.ids
            target.require_int32(len(ids.flat))
            offsets = (ids.offsets - ids.offsets[0]).astype(np.int32)
            lists = pa.ListArray.from_arrays(offsets, ids.flat.astype(np.int32))
            writer.write_batch(pa.record_batch([lists], _SCHEMA))

        yield write


def finish(targets: list[Target]) -> None:
    """The library caches what `map` makes by the fingerprint, so that follows the content."""
    paths, folder = [target.path(".arrow") for target in targets], targets[0].folder
    state: dict[str, object] = {
        "_data_files": [{"filename": path.name} for path in paths],
        "_fingerprint": digest_json(list(map(digest_file, paths)))[:16],
        "_format_columns": None,
        "_format_kwargs": {},
        "_format_type": None,
        "_output_all_columns": False,
        "_split": None,
    }
    write_json(folder / "state.json", state, indent=2)
    write_json(folder / "dataset_info.json", {"description": "Token ids."}, indent=2)
