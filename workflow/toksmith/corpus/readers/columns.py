"""Documents from columns: join a record's strings, apply `where`, and find its group."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toksmith.arrays import BYTES, Batch, Column, Texts, as_ragged, flags
from toksmith.corpus.parts import FAILS_WHERE
from toksmith.corpus.readers.fields import Keys, Layout
from toksmith.corpus.readers.pieces import Grouped
from toksmith.corpus.readers.records import Place, blanks_in, valid_text
from toksmith.corpus.readers.source import BLOCK, MAX_RECORD, Source
from toksmith.corpus.readers.where import passing
from toksmith.kernels.ragged import Array, Ragged

JOINER = b"\n\n"
_NO_VALUE = "none"


class Records(NamedTuple):
    """Some records of a file, as far as the corpus needs them."""

    texts: Column  # Bytes or strings; null where a record has none.
    tested: dict[str, Column]
    place: Place
    explain: Callable[[int], None] | None = None  # Counts or refuses a row that has no text.


class _Leaves(NamedTuple):
    """The values of one field."""

    values: Column
    rows: Array  # The record that each is in.


def documents_in(source: Source, records: Records, *, blank: bool = True) -> Texts | Grouped:
    """Unless `blank`, a text that is all white space is left out."""
    raw, rows = records.texts.cast(BYTES), np.arange(len(records.texts))
    keep = flags(raw.is_valid())
    passes = passing(source, records.tested) if source.options.where else np.True_
    if not passes.all():
        source.skip(FAILS_WHERE, as_ragged(raw).lengths[~passes].sum(), (~passes).sum())
    lacking = rows[passes & ~keep]
    if records.explain:
        for row in lacking.tolist():
            records.explain(row)
    else:
        source.skip("empty", 0, len(lacking))
    if not (keep := keep & passes).all():
        raw, rows = raw.filter(keep), rows[keep]
    if len(too_long := rows[as_ragged(raw).lengths > MAX_RECORD]):
        raise source.too_long(records.place(int(too_long[0]), 0))
    texts, good = valid_text(source, raw, lambda row, byte: records.place(int(rows[row]), byte))
    rows = rows if good is None else rows[good]
    if not blank and (blanks := blanks_in(source, texts)).any():
        texts, rows = texts.filter(~blanks), rows[~blanks]
    if not source.options.group_by:
        return texts
    groups = pc.dictionary_encode(records.tested[source.options.group_by].take(rows), "encode")
    return Grouped(
        texts, groups.indices.to_numpy(), list(map(spelled, groups.dictionary.to_pylist()))
    )


def spelled(value: object) -> str:
    """A value as a CSV file would hold it, so that a group has one name in every format."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace").strip() or _NO_VALUE
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return _NO_VALUE if value is None else str(value).strip() or _NO_VALUE


def records_in(batch: Batch, layout: Layout, place: Place) -> Iterator[Records]:
    """A batch may hold one long string many times at no cost, so it is cut by its decoded size."""
    leaves = [_leaves(batch, field.keys) for field in layout.text]
    tested = {
        name: _decoded(_leaves(batch, one.keys).values) for name, one in layout.tested.items()
    }
    if len(leaves) == 1 and not layout.text[0].in_list and not _is_shared(leaves[0].values):
        yield Records(leaves[0].values, tested, place)
        return
    sizes = sum(np.bincount(rows, _lengths(values), batch.num_rows) for values, rows in leaves)
    start = 0
    for run in Ragged.from_lengths(np.empty(0), sizes).blocks(2 * BLOCK):

        def shifted(row: int, byte: int, start: int = start) -> int | str:
            return place(start + row, byte)

        theirs = {name: column.slice(start, run.rows) for name, column in tested.items()}
        yield Records(_joined(leaves, start, run.rows), theirs, shifted)
        start += run.rows


def _leaves(batch: Batch, keys: Keys) -> _Leaves:
    values, rows, keys = batch[keys[0]], np.arange(batch.num_rows), keys[1:]
    while keys or is_list(values.type):
        if is_list(values.type):
            rows = np.repeat(rows, pc.list_value_length(values).fill_null(0).to_numpy())
            values = values.flatten()
        else:
            values, keys = pc.struct_field(values, [keys[0]]), keys[1:]
    if pa.types.is_dictionary(values.type) and _is_view(values.dictionary):
        # Arrow cannot decode a dictionary of views.
        values = pa.DictionaryArray.from_arrays(values.indices, _decoded(values.dictionary))
    return _Leaves(values, rows)


def is_list(kind: pa.DataType) -> bool:
    return kind.num_fields == 1 and not (pa.types.is_struct(kind) or pa.types.is_map(kind))


def _is_view(values: Column) -> bool:
    return values.type in (pa.string_view(), pa.binary_view())


def _is_shared(values: Column) -> bool:
    return bool(pa.types.is_dictionary(values.type)) or _is_view(values)


def _decoded(values: Column) -> Column:
    if pa.types.is_dictionary(values.type):
        return values.dictionary_decode()
    return values.cast(pa.large_string()) if _is_view(values) else values


def _lengths(values: Column) -> Array:
    if _is_view(values):  # Each view is four int32, and starts with its length.
        views = np.frombuffer(values.buffers()[1] or b"", np.int32)
        return views[4 * values.offset :: 4][: len(values)] * flags(values.is_valid())
    if pa.types.is_dictionary(values.type):
        lengths = pc.binary_length(values.dictionary.cast(BYTES)).take(values.indices)
    else:
        lengths = pc.binary_length(values.cast(BYTES))
    return np.asarray(lengths.fill_null(0).to_numpy())


def _joined(leaves: list[_Leaves], start: int, count: int) -> Column:
    """For `count` records, their strings that are not empty, in the order of `field`."""
    parts = []
    for values, rows in leaves:
        first, last = np.searchsorted(rows, [start, start + count]).tolist()
        parts.append(_Leaves(_decoded(values[first:last]).cast(BYTES), rows[first:last] - start))
    strings = pa.concat_arrays([part.values for part in parts])
    rows, order = np.concatenate([part.rows for part in parts]), np.flatnonzero(_lengths(strings))
    order = order[np.argsort(rows[order], kind="stable")]
    offsets = np.searchsorted(rows[order], np.arange(count + 1))
    none = pa.array(np.diff(offsets) == 0)
    lists = pa.LargeListArray.from_arrays(offsets, strings.take(order), mask=none)
    return pc.binary_join(lists, pa.scalar(JOINER, BYTES))
