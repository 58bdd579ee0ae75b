"""The columns of JSON records that Python has parsed. Arrow's parser is held to give the same."""

from collections.abc import Callable, Iterator, Sequence

import pyarrow as pa

from toksmith.arrays import BYTES, TEXT, Column
from toksmith.corpus.readers.columns import JOINER, Records, spelled
from toksmith.corpus.readers.fields import Field, Keys, Layout, is_plain, layout_of, survey
from toksmith.corpus.readers.source import Source

Locate = Callable[[int], tuple[int | str, int]]  # A row -> its place and its size.
_FIRST_LOOK = 16  # Records.


def layout_from(source: Source, records: Iterator[object]) -> Layout | None:
    """`records` are the file's first. All of them are surveyed unless a few leave no doubt."""
    seen = [record for _, record in zip(range(_FIRST_LOOK), records, strict=False)]
    fields = survey(seen)
    if not is_plain(source, fields):
        fields = survey([*seen, *records])
    wanted, names = source.options.field, {one.name.lower() for one in fields}
    if source.skips_errors and len(wanted) == 1 and wanted[0].lower() not in names:
        fields.append(Field(tuple(wanted[0].split("."))))  # Records that have it may come later.
    return layout_of(source, fields) if seen else None


def records_from(
    source: Source, layout: Layout, records: Sequence[object], locate: Locate
) -> Records:
    tested = {
        name: pa.array([_value_at(record, field.keys) for record in records], TEXT)
        for name, field in layout.tested.items()
    }
    return Records(
        _texts(layout, records),
        tested,
        lambda row, _byte: locate(row)[0],
        lambda row: explain(source, layout, records[row], *locate(row)),
    )


def explain(source: Source, layout: Layout, record: object, where: int | str, size: int) -> None:
    """Count a record that gave no text. If that is not for a null, it is a fault."""
    try:
        _text_of(layout, record)
        source.skip("empty", 0)
    except UnicodeEncodeError:
        source.fault("a byte that is not UTF-8, or half of a surrogate pair", where, size)
    except TypeError:
        names = ", ".join(field.name for field in layout.text)
        source.fault(f"a record with no text in `{names}`", where, size, "Mend it, correct `field`")


def _texts(layout: Layout, records: Sequence[object]) -> Column:
    texts: list[bytes | None] = []
    only = layout.text[0].keys[0] if [len(one.keys) for one in layout.text] == [1] else None
    for record in records:
        try:
            quick = record.get(only) if type(record) is dict else None
            texts.append(quick.encode() if type(quick) is str else _text_of(layout, record))
        except (UnicodeEncodeError, TypeError):
            texts.append(None)
    return pa.array(texts, BYTES)


def _text_of(layout: Layout, record: object) -> bytes | None:
    found = [text for field in layout.text for text in _strings_at(record, field.keys)]
    if not found:
        raise TypeError
    return JOINER.join(text.encode() for text in found if text) or None


def _strings_at(value: object, keys: Keys) -> Iterator[str]:
    """A null or an empty list gives an empty string, and a missing key gives nothing."""
    if value is None or value == []:
        yield ""
    elif isinstance(value, list):
        for item in value:
            yield from _strings_at(item, keys)
    elif keys and isinstance(value, dict):
        yield from _strings_at(value[keys[0]], keys[1:]) if keys[0] in value else ()
    elif isinstance(value, str) and not keys:
        yield value
    else:
        raise TypeError


def _value_at(value: object, keys: Keys) -> str | None:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    return None if value is None else spelled(value)
