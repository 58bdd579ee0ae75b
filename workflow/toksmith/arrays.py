"""Text as Arrow arrays: views of it for the kernels, and Arrow IPC files."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from toksmith.kernels.ragged import Array, Ragged

# Arrow gives no types, so these names say what is meant.
Column = Any  # Any array.
Texts = Any  # A large_string or large_binary array with no nulls.
Lists = Any  # A large_list array of ids.
Batch = Any  # A record batch.
TEXT, BYTES = pa.large_string(), pa.large_binary()
WHOLE_CHARACTERS = (  # Matches the bytes of UTF-8.
    r"^(?:[\x00-\x7f]|[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3})*$"
)


def as_ragged(texts: Texts) -> Ragged:
    _, offsets, values = texts.buffers()
    if not len(texts):
        return Ragged(np.empty(0, np.uint8), np.zeros(1, np.int64))
    window = np.frombuffer(offsets, np.int64, len(texts) + 1, 8 * texts.offset)
    return Ragged(np.frombuffer(values or b"", np.uint8), window)


def as_arrow(rows: Ragged, kind: pa.DataType = BYTES) -> Texts:
    """No copy is made, and nothing is validated."""
    buffers = [None, pa.py_buffer(np.ascontiguousarray(rows.offsets)), pa.py_buffer(rows.values)]
    return pa.Array.from_buffers(kind, rows.rows, buffers)


def as_lists(rows: Ragged) -> Lists:
    return pa.LargeListArray.from_arrays(rows.offsets - rows.offsets[0], rows.flat)


def from_lists(lists: Lists) -> Ragged:
    return Ragged(lists.values.to_numpy(), lists.offsets.to_numpy())


def flags(booleans: Column) -> Array:
    return np.asarray(booleans.to_numpy(zero_copy_only=False))


def bytes_expression(raw: bytes) -> str:
    """Matches exactly these bytes, in Arrow's expressions over binary arrays."""
    return "".join(f"\\x{byte:02x}" for byte in raw)


def slices(values: Array, starts: Array, ends: Array, kind: pa.DataType = BYTES) -> Texts:
    """Copy out ranges that ascend and do not overlap."""
    offsets = np.zeros(2 * len(starts) + 1, np.int64)
    offsets[1::2], offsets[2::2] = starts, ends
    return as_arrow(Ragged(values, offsets), kind).take(np.arange(1, len(offsets), 2))


def blocks(texts: Texts, size: int) -> Iterator[Texts]:
    """Runs of whole documents with about `size` bytes each."""
    start = 0
    for block in as_ragged(texts).blocks(size):
        yield texts.slice(start, block.rows)
        start += block.rows


def read_batches(path: Path, numbers: Iterable[int] | None = None) -> Iterator[Batch]:
    """All of them, or those of these numbers. Batches are mapped, not read."""
    reader = pa.ipc.open_file(pa.memory_map(str(path)))
    return map(reader.get_batch, range(reader.num_record_batches) if numbers is None else numbers)


def read_texts(paths: Iterable[Path]) -> Iterator[Texts]:
    return (batch["text"] for path in paths for batch in read_batches(path))


@contextmanager
def batch_writer(path: Path) -> Iterator[Callable[[Mapping[str, Column]], None]]:
    """Yields a function that appends columns to a file. With no rows, there is no file."""
    with ExitStack() as stack:
        writer = None

        def write(columns: Mapping[str, Column]) -> None:
            nonlocal writer
            batch = pa.record_batch(dict(columns))
            if batch.num_rows:
                writer = writer or stack.enter_context(pa.ipc.new_file(str(path), batch.schema))
                writer.write_batch(batch)

        yield write


def labelled(corpus: str, texts: Texts, *, among: Sequence[str] = ()) -> dict[str, Column]:
    """The columns of a shard. If it has many corpora, every batch names them all in `among`."""
    among = among or [corpus]
    return {"corpus": corpus_column(np.full(len(texts), among.index(corpus)), among), "text": texts}


def corpus_column(numbers: ArrayLike, names: Sequence[str]) -> Column:
    indices = np.asarray(numbers, np.int8 if len(names) < 128 else np.int16)
    return pa.DictionaryArray.from_arrays(indices, names)


def corpus_in(batch: Batch) -> str:
    """A shard's batch is of one corpus."""
    return str(batch["corpus"][0].as_py())
