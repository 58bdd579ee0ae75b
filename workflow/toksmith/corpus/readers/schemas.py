"""The fields of an Arrow schema, for the formats that have one."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

import pyarrow as pa

from toksmith.arrays import Batch, Texts
from toksmith.corpus.readers.columns import documents_in, is_list, records_in
from toksmith.corpus.readers.fields import SURVEYED, Field, Kind, Layout, layout_of, survey
from toksmith.corpus.readers.pieces import Grouped
from toksmith.corpus.readers.source import Source
from toksmith.errors import ToksmithError

_KINDS: dict[str, Kind] = {
    "string": "text",
    "binary": "bytes",
    "null": "null",
    "int": "integer",
    "double": "number",
    "float": "number",
    "bool": "flag",
}


def fields_of(schema: pa.Schema) -> list[Field]:
    """Depth first, which is the order of a Parquet file's columns."""
    return [one for top in schema for one in _fields(top.type, (top.name,))]


def _fields(kind: pa.DataType, steps: tuple[str | None, ...]) -> Iterator[Field]:
    kind = getattr(kind, "storage_type", kind)
    if pa.types.is_dictionary(kind):
        yield from _fields(kind.value_type, steps)
    elif is_list(kind):
        yield from _fields(kind.value_type, (*steps, None))
    elif pa.types.is_map(kind):
        yield from (
            Field(one.steps, "other") for one in _fields(kind.field(0).type, (*steps, None))
        )
    elif pa.types.is_struct(kind):
        yield from (one for inner in kind for one in _fields(inner.type, (*steps, inner.name)))
    else:
        yield Field(steps, next((_KINDS[word] for word in _KINDS if word in str(kind)), "other"))


def layout_in(
    source: Source, fields: list[Field], first_rows: Callable[[list[Field]], Batch | None]
) -> Layout:
    """`first_rows` reads those fields. It is called only if the schema leaves a doubt."""
    strings = [one for one in fields if one.kind == "text"]
    if not source.glance and (source.options.field or len(strings) < 2):
        with suppress(ToksmithError):  # The message is better with samples.
            return layout_of(source, fields)
    if strings and (batch := first_rows(strings)):
        with suppress(UnicodeDecodeError):  # Reading names the row, if it is in the text.
            survey(batch.slice(0, SURVEYED).to_pylist(), fields)
    return layout_of(source, fields)


def documents_of(
    source: Source, batches: Iterable[Batch], layout: Layout, first_row: int = 0
) -> Iterator[Texts | Grouped]:
    for batch in batches:

        def place(row: int, _byte: int, before: int = first_row) -> str:
            return f"row {before + row + 1}"

        for records in records_in(batch, layout, place):
            yield documents_in(source, records)
        first_row += batch.num_rows
