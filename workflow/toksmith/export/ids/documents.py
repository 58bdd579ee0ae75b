"""Encode whole documents of any length, in bounded memory.

A long document is encoded in stretches, which end only at proved pre-token boundaries. The next
stretch is encoded after a little of the text before it, whose ids are then dropped, so a prefix
space or a normalizer acts as it does on the whole. Text with no such boundary stays in one piece.
"""

import tempfile
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toksmith.arrays import BYTES, TEXT, Texts, as_arrow, as_ragged, blocks
from toksmith.corpus.readers.pieces import Pieces, rejoined
from toksmith.errors import ToksmithError
from toksmith.export.ids.batches import StoredIds
from toksmith.export.ids.round_trip import loss_finder
from toksmith.export.ids.settings import IdSettings
from toksmith.kernels.ragged import Array, Ragged
from toksmith.process import stream_in_threads
from toksmith.resources import memory_limit
from toksmith.tokenizer.split_points import SplitPointFinder
from toksmith.tokenizer.tokenizer import Tokenizer

STRETCH = 4 << 20
_CONTEXT = 2048  # Bytes on each side of a cut.
_NATIVE_MEMORY_FACTOR, _MEMORY_FACTOR = 45, 210  # Peak bytes for each byte encoded at once.


class Numbered(NamedTuple):
    pieces: Pieces
    numbers: Array  # Of the document that each is a piece of.


class Encoded(NamedTuple):
    ids: Ragged | StoredIds  # One long document is stored, until the next is asked for.
    numbers: Array
    lossy: Array
    group: str


class _Work(NamedTuple):
    texts: Texts
    numbers: Array
    group: str
    context: bytes = b""  # It stands before the text of a stretch.
    opens: bool = True
    closes: bool = True


def numbered(batches: Iterable[Pieces]) -> Iterator[Numbered]:
    count = 0
    for pieces in batches:
        numbers = count + np.cumsum(pieces.positions == 0) - 1
        count = int(numbers[-1]) + 1
        yield Numbered(pieces, numbers)


class DocumentEncoder:
    def __init__(self, tokenizer: Tokenizer, settings: IdSettings, scratch: Path) -> None:
        self._tokenizer, self._scratch, self.dtype = tokenizer, scratch, tokenizer.bulk.dtype
        ends = tokenizer.ends(settings.add_bos, settings.add_eos)
        self._before, self._after = (np.array(ids, self.dtype).tobytes() for ids in ends)
        self._find_losses = loss_finder(tokenizer)

    @cached_property
    def _split_point_finder(self) -> SplitPointFinder | None:
        """None for a tokenizer that only its library can run, where no boundary can be proved."""
        bulk = self._tokenizer.bulk
        return SplitPointFinder(bulk, bulk.native.splitter.automaton) if bulk.native else None

    def encode(self, batches: Iterable[Numbered], *, in_threads: bool) -> Iterator[Encoded]:
        works = self._works(batches)
        results = (stream_in_threads if in_threads else map)(self._encode, works)
        with tempfile.NamedTemporaryFile(dir=self._scratch) as spool:
            lost = np.zeros(1, bool)
            for work, ids, lossy in results:
                if work.opens and work.closes:
                    yield Encoded(ids, work.numbers, lossy, work.group)
                    continue
                spool.write(ids.flat.data)
                lost = lost | lossy
                if work.closes:
                    spool.flush()
                    length = spool.tell() // self.dtype.itemsize
                    document = StoredIds(Path(spool.name), np.array([0, length]), self.dtype)
                    yield Encoded(document, work.numbers, lost, work.group)
                    lost = np.zeros(1, bool)
                    spool.seek(0)

    def _encode(self, work: _Work) -> tuple[_Work, Ragged, Array]:
        if work.context:
            whole = _ids_of(self._tokenizer, work.context + as_ragged(work.texts).flat.data)
            own = whole[len(_ids_of(self._tokenizer, work.context)) :]
            ids = Ragged.from_lengths(own, [len(own)])
        else:
            ids = self._tokenizer.bulk.encode(work.texts)
            ids = Ragged(ids.flat, ids.offsets - ids.offsets[0])
        lossy = self._find_losses(work.texts, ids, work.opens and work.closes)
        before, after = self._before if work.opens else b"", self._after if work.closes else b""
        if before or after:
            width = self.dtype.itemsize
            rows = as_arrow(Ragged(ids.values.view(np.uint8), ids.offsets * width))
            parts = (pa.scalar(before, BYTES), rows, pa.scalar(after, BYTES), pa.scalar(b"", BYTES))
            wrapped = as_ragged(pc.binary_join_element_wise(*parts))
            ids = Ragged(wrapped.flat.view(self.dtype), wrapped.offsets // width)
        return work._replace(texts=None), ids, lossy

    def _works(self, batches: Iterable[Numbered]) -> Iterator[_Work]:
        long: _Stretches | None = None
        for batch, following in pairwise(chain(batches, [None])):
            assert batch
            continues = np.append(False, batch.numbers[1:] == batch.numbers[:-1])
            texts, numbers = rejoined(batch.pieces.texts, continues), batch.numbers[~continues]
            runs_on = bool(following and following.numbers[0] == numbers[-1])
            is_long = as_ragged(texts).lengths > STRETCH
            is_long[0] |= bool(long)
            is_long[-1] |= runs_on
            start = 0
            for row in [*np.flatnonzero(is_long).tolist(), len(texts)]:
                for block in blocks(texts[start:row], STRETCH):
                    yield _Work(
                        block, numbers[start : (start := start + len(block))], batch.pieces.group
                    )
                if row < len(texts):
                    long = long or _Stretches(
                        self._split_point_finder, numbers[row : row + 1], batch.pieces.group
                    )
                    yield from long.add(as_ragged(texts[row : row + 1]).flat)
                    if not (runs_on and row == len(texts) - 1):
                        yield long.rest()
                        long = None
                start = row + 1


class _Stretches:
    """Of one long document. Where it is split depends on its text alone."""

    def __init__(self, finder: SplitPointFinder | None, number: Array, group: str) -> None:
        self._finder, self._text = finder, bytearray()
        self._next = _Work(None, number, group, closes=False)
        self._window_start = STRETCH - _CONTEXT

    def add(self, text: Array) -> Iterator[_Work]:
        for start in range(0, len(text), STRETCH):
            self._text += text[start : start + STRETCH].data
            while self._finder and len(self._text) > self._window_start + 2 * _CONTEXT:
                yield from self._split_in_window(self._finder)
            self._require_memory()

    def rest(self) -> _Work:
        return self._next._replace(texts=_as_text(self._text), closes=True)

    def _split_in_window(self, finder: SplitPointFinder) -> Iterator[_Work]:
        """Yield the text before a split point in the window, or else move the window on."""
        start = self._window_start
        while self._text[start] & 0xC0 == 0x80:
            start += 1
        window = self._text[start : self._window_start + 2 * _CONTEXT].decode(errors="ignore")
        if (offset := finder.find_offset(window)) is None:
            # The step grows, so that a gigabyte with no boundary costs under 100 windows.
            self._window_start += _CONTEXT + max(self._window_start - STRETCH, 0) // 4
            return
        context = window[:offset].encode()
        yield self._next._replace(texts=_as_text(self._text[: start + len(context)]))
        self._next = self._next._replace(context=context, opens=False)
        del self._text[: start + len(context)]
        self._window_start = STRETCH - _CONTEXT

    def _require_memory(self) -> None:
        required = len(self._text) * (_NATIVE_MEMORY_FACTOR if self._finder else _MEMORY_FACTOR)
        if len(self._text) > 4 * STRETCH and required > memory_limit():
            raise ToksmithError(
                f"A document has over {len(self._text) / 1e6:,.0f} MB that this tokenizer must "
                f"encode in one piece, which exceeds the job's {memory_limit() / 1e9:.1f} GB of "
                "memory. Divide its file into documents with `separator` or `format: lines`."
            )


def _as_text(whole_characters: bytes | bytearray) -> Texts:
    values = np.frombuffer(whole_characters, np.uint8)
    return as_arrow(Ragged.from_lengths(values, [len(values)]), TEXT)


def _ids_of(tokenizer: Tokenizer, whole_characters: bytes) -> Array:
    return tokenizer.bulk.encode(_as_text(whole_characters)).flat
