"""A Jupyter notebook is one document: the source of its cells, without their outputs."""

from collections.abc import Iterator

import msgspec

from toksmith.corpus.parts import NOT_A_NOTEBOOK
from toksmith.corpus.readers.columns import JOINER
from toksmith.corpus.readers.source import MAX_RECORD, Source


class _Cell(msgspec.Struct):
    source: str | list[str] = ""
    input: str | list[str] = ""  # The name of a code cell's source before version 4.


class _Notebook(msgspec.Struct):
    cells: list[_Cell] | None = None
    worksheets: list["_Notebook"] = []  # Before version 4, they hold the cells.


_decode = msgspec.json.Decoder(_Notebook).decode


def read(source: Source) -> Iterator[bytes]:
    with source.stream() as stream:
        data = stream.read(source.part.size + 1)
        data += stream.read(MAX_RECORD + 1 - len(data)) if stream.peek(1) else b""
    try:
        if len(data) > MAX_RECORD:
            raise ValueError(f"it is over the limit of {MAX_RECORD >> 20} MiB")
        notebook = _decode(data)
        if notebook.cells is None and not notebook.worksheets:
            raise ValueError("it has no cells")
    except (ValueError, RecursionError) as error:
        if source.part.in_tree:  # Repositories hold broken ones, as they hold binary files.
            source.skip(NOT_A_NOTEBOOK, len(data))
        else:
            source.fault(NOT_A_NOTEBOOK, str(error), len(data), "Mend it, correct `format`")
        return
    cells = (cell for sheet in [notebook, *notebook.worksheets] for cell in sheet.cells or ())
    texts = ("".join(cell.source or cell.input).encode() for cell in cells)
    yield JOINER.join(filter(None, texts))
