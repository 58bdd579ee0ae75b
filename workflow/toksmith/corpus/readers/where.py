"""`where`: which records pass. Arrow evaluates it, once each column has its value's type."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toksmith.arrays import TEXT, Column
from toksmith.corpus.parts import Condition
from toksmith.corpus.readers.source import Source
from toksmith.errors import ToksmithError
from toksmith.kernels.ragged import Array

_MISSING = ["", "na", "n/a", "nan", "none", "null"]
_STRINGS = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def passing(source: Source, tested: dict[str, Column]) -> Array:
    from pyarrow.parquet import filters_to_expression

    count = len(next(iter(tested.values())))
    columns, filters = {"row": pa.array(np.arange(count))}, []
    try:
        for tests in source.options.where:
            filters.append(typed := list[tuple[str, str, object]]())
            for test in tests:
                name = str(len(columns))
                columns[name], values = _comparable(tested[test.column], test)
                typed.append((name, test.operator, values if "in" in test.operator else values[0]))
        kept = pa.table(columns).filter(filters_to_expression(filters))["row"]
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError) as error:
        raise ToksmithError(
            f"{source.part.path}: `where` does not fit its columns: {error}. Give each test a "
            "value of its column's kind, with text in quotes."
        ) from None
    passes = np.zeros(count, bool)
    passes[kept.to_numpy()] = True
    return passes


def _comparable(column: Column, test: Condition) -> tuple[Column, Column]:
    """A CSV file's numbers are strings, and so are the dates in a config."""
    values = pa.array(test.value if isinstance(test.value, list) else [test.value])
    if pa.types.is_null(column.type):
        return column.cast(values.type), values
    if column.type not in _STRINGS:
        if values.type != pa.string():
            return column, values
        if pa.types.is_timestamp(column.type) and "+" not in str(test.value):
            values = values.cast(pa.timestamp(column.type.unit))  # With no zone, it is UTC.
        return column, values.cast(column.type)
    column = column.cast(TEXT)
    if values.type == pa.string():
        return column, values
    column = pc.ascii_lower(pc.ascii_trim_whitespace(column))
    column = pc.if_else(pc.is_in(column, pa.array(_MISSING)), None, column)
    try:
        return column.cast(values.type), values
    except pa.ArrowInvalid:
        if values.type != pa.int64():
            raise
        return column.cast(pa.float64()), values
