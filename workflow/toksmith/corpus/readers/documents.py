"""The documents of a shard's parts, in even batches, whatever their formats."""

import importlib
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol, cast

import numpy as np
import pyarrow as pa
import xxhash

from toksmith import progress
from toksmith.arrays import TEXT, Texts, as_arrow, as_ragged, blocks
from toksmith.corpus.parts import Part, ReadAs, ReaderOptions
from toksmith.corpus.readers import ARCHIVES, FORMATS, SEPARATED
from toksmith.corpus.readers.pieces import LONGEST, STEP, Grouped, Pieces, grid_cuts
from toksmith.corpus.readers.source import BLOCK, Source
from toksmith.corpus.readers.text import is_pointer, plain_file
from toksmith.errors import ToksmithError
from toksmith.kernels.ragged import Ragged

MOST_GROUPS = 5000
_MOST_ROWS = 1 << 18
_SORTED_BYTES = 32 << 20  # So that each of some hundred groups still gets batches of a fair size.
Item = Texts | bytes | Pieces | Grouped


class Reader(Protocol):
    def read(self, source: Source) -> Iterator[Item]: ...

    def extent(self, source: Source) -> list[tuple[int, int]]: ...


def sources_of(
    parts: Sequence[Part], options: ReaderOptions, scratch: Path | None = None
) -> list[Source]:
    return [Source(part, options, scratch) for part in parts]


def content_digest(source: Source) -> str:
    if (data := source.small()) is not None:
        return xxhash.xxh3_128_hexdigest(data)
    part, state = source.part, xxhash.xxh3_128()
    with source.reading():
        for start, end in _reader(source).extent(source) if part.end else [(0, part.size)]:
            with source.open() as file:
                file.seek(start)
                while start < end and (chunk := file.read(min(end - start, 1 << 20))):
                    state.update(chunk)
                    start += len(chunk)
    return state.hexdigest()


def documents(sources: Sequence[Source]) -> Iterator[Pieces]:
    """None is empty, none is over `LONGEST` bytes, and each batch is of one group."""
    for pieces in _batches(sources):
        yield pieces
        progress.advance(len(as_ragged(pieces.texts).flat))


class _Waiting:
    """Documents that wait to become a batch: small arrays, single ones, or ones of many groups."""

    def __init__(self) -> None:
        self.size, self.group = 0, ""
        self._singles: list[bytes] = []
        self._arrays: list[Texts] = []
        self._groups: list[np.typing.NDArray[np.int16]] = []
        self._names: dict[str, int] = {}

    def add(self, item: Texts | bytes | Grouped, source: Source) -> None:
        if isinstance(item, bytes):
            source.skip("empty", 0, not item)
            self._singles.append(item)
            self.size += len(item) + 16
            return
        self._join_singles()
        texts = item.texts if isinstance(item, Grouped) else item
        lengths = as_ragged(texts).lengths
        source.skip("empty", 0, (lengths == 0).sum())
        self._arrays.append(texts)
        self.size += int(lengths.sum()) + 16 * len(texts)
        if isinstance(item, Grouped):
            known = [self._names.setdefault(name, len(self._names)) for name in item.names]
            if len(self._names) > MOST_GROUPS:
                raise ToksmithError(
                    f"{source.part.path}: `{source.options.group_by}` has over {MOST_GROUPS:,} "
                    "values, which is the limit. Set `group_by` to another column."
                )
            self._groups.append(np.array(known, np.int16)[item.groups])

    def release(self) -> Iterator[Pieces]:
        self._join_singles()
        arrays, groups, self._arrays, self._groups, self.size = (
            self._arrays,
            self._groups,
            [],
            [],
            0,
        )
        if not arrays:
            return
        texts = arrays[0] if len(arrays) == 1 else pa.concat_arrays(arrays)
        del arrays
        if not groups:
            yield from in_pieces(texts, self.group)
            return
        numbers = np.concatenate(groups)
        order = np.argsort(numbers, kind="stable")
        starts = np.searchsorted(numbers[order], np.arange(len(self._names) + 1))
        for name, number in self._names.items():
            if len(rows := order[starts[number] : starts[number + 1]]):
                yield from in_pieces(texts.take(rows), name)

    def _join_singles(self) -> None:
        if self._singles:
            self._arrays.append(as_arrow(Ragged.from_bytes(self._singles), TEXT))
            self._singles = []


def _batches(sources: Sequence[Source]) -> Iterator[Pieces]:
    waiting = _Waiting()
    for item, source in _items(sources):
        if isinstance(item, Pieces) or source.group != waiting.group:
            yield from waiting.release()
            waiting.group = source.group
        if isinstance(item, Pieces):
            yield item._replace(group=source.group)
            continue
        waiting.add(item, source)
        if isinstance(item, bytes):
            full = BLOCK
        else:  # Joining arrays copies them, which is worth it only for small ones.
            full = _SORTED_BYTES if isinstance(item, Grouped) and not source.glance else BLOCK // 16
        if waiting.size > full:
            yield from waiting.release()
    yield from waiting.release()


def _items(sources: Sequence[Source]) -> Iterator[tuple[Item, Source]]:
    as_text, is_begun = ReadAs("text"), False
    for source in _files(sources):
        if source.glance and is_begun and time.monotonic() > source.glance:
            return
        if (document := plain_file(source)) is not None:
            source.findings.read_as.add(as_text)
            yield document, source
        else:
            with source.reading():
                for item in _reader(source).read(source):
                    source.findings.read_as.add(ReadAs(source.format, source.field))
                    yield item, source
                    source.note_progress()
                    if source.glance and time.monotonic() > source.glance:
                        return
        source.stored_bytes_read, is_begun = source.part.size, True


def _files(sources: Sequence[Source]) -> Iterator[Source]:
    for source in sources:
        if is_pointer(source):
            source.stored_bytes_read = source.part.size
        elif source.part.format in ARCHIVES:
            from toksmith.corpus.readers.archives import sources_in

            yield from (member for member in sources_in(source) if not is_pointer(member))
        else:
            yield source


def _reader(source: Source) -> Reader:
    separated = source.part.format == "text" and source.options.separator
    module = SEPARATED if separated else FORMATS[source.part.format].module
    return cast(Reader, importlib.import_module(module))


def in_pieces(texts: Texts, group: str) -> Iterator[Pieces]:
    """The pieces of one document stay in one batch."""
    filled = as_ragged(texts).lengths > 0
    texts = texts if filled.all() else texts.filter(filled)
    for start in range(0, len(texts), _MOST_ROWS):
        for block in blocks(texts.slice(start, _MOST_ROWS), 2 * BLOCK):
            values, offsets = as_ragged(block)
            cuts = [
                offsets[row] + grid_cuts(values[offsets[row] : offsets[row + 1]].data, STEP, STEP)
                for row in np.flatnonzero(np.diff(offsets) > LONGEST)
            ]
            if not cuts:
                yield Pieces(block, np.zeros(len(block), np.int64), group)
                continue
            bounds = np.union1d(offsets, np.concatenate(cuts))
            owners = np.searchsorted(offsets, bounds[:-1], "right") - 1
            pieces = as_arrow(Ragged(values, bounds), TEXT)
            yield Pieces(pieces, bounds[:-1] - offsets[owners], group)
