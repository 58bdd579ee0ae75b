"""Arrow IPC: the file format, and the stream format that `datasets` saves."""

import os
from collections.abc import Iterator
from itertools import chain

import pyarrow as pa

from toksmith.arrays import Texts
from toksmith.corpus.listing.files import is_remote
from toksmith.corpus.readers.pieces import Grouped
from toksmith.corpus.readers.schemas import documents_of, fields_of, layout_in
from toksmith.corpus.readers.source import Source


def read(source: Source) -> Iterator[Texts | Grouped]:
    is_local = not (source.member or is_remote(source.part.path))
    with (
        source.watched(pa.OSFile(os.fsencode(source.part.path)))
        if is_local
        else source.open() as file
    ):
        has_footer = file.read(6) == b"ARROW1"
        file.seek(0)
        if has_footer:
            reader = pa.ipc.open_file(file)
            batches = map(reader.get_batch, range(reader.num_record_batches))
        else:
            batches = reader = pa.ipc.open_stream(file)
        if (first := next(batches, None)) is not None:
            layout = layout_in(source, fields_of(reader.schema), lambda _: first)
            yield from documents_of(source, chain([first], batches), layout)
