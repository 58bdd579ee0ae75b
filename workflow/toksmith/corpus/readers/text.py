"""A file is one document, of any length. In a tree, one that is not text is skipped."""

import codecs
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import BinaryIO

import numpy as np

from toksmith.arrays import TEXT, as_arrow
from toksmith.corpus.parts import NOT_UTF8
from toksmith.corpus.readers import split_name
from toksmith.corpus.readers.pieces import STEP, Pieces, grid_cuts
from toksmith.corpus.readers.source import BLOCK, Source
from toksmith.errors import ToksmithError
from toksmith.kernels.ragged import Ragged

SNIFFED = 8000  # As in git, a NUL this early marks a binary file.
_STRAY_BYTES = 4 * BLOCK  # A larger file is no stray, so a fault in it is an error.
_POINTER, _POINTER_SIZES = b"version https://git-lfs.github.com/spec/", range(120, 160)
_FEW_BAD, _SMALL_SHARE = 8, 0.01
_NOT_CONTROL = b"\0\t\n\x0c\r\x1b" + bytes(range(32, 256))


def extent(source: Source) -> list[tuple[int, int]]:
    assert source.part.end
    return [(0, SNIFFED + 3), (source.part.start, source.part.end + STEP + 3)]


def is_pointer(source: Source) -> bool:
    """Did Git LFS leave a note in place of the file? A repository's images may well be such."""
    if source.part.size not in _POINTER_SIZES:
        return False
    with suppress(OSError, RuntimeError), source.open() as file:  # Its reader names any fault.
        if not file.read().startswith(_POINTER):
            return False
        name, reason = split_name(source.part.path), "a Git LFS pointer"
        is_stray = source.part.format == "text" and name.suffix not in ("", ".txt", ".text")
        if source.part.in_tree and is_stray:
            source.skip(reason, source.part.size)
        else:
            source.fault(reason, "the whole file", source.part.size, "Run `git lfs pull`")
        return True
    return False


def refuse_token_ids(source: Source, head: bytes) -> None:
    """As 16-bit or 32-bit numbers, ids are full of control bytes, or have a NUL in every pair."""
    controls = head.translate(None, _NOT_CONTROL)
    has_many_controls = len(controls) > len(head) / 10 and len(set(controls)) > 4
    if len(head) >= 64 and (has_many_controls or not any(head[1::2])):
        raise ToksmithError(
            f"{source.part.path} is not plain text; it may hold token ids. Give the text that they "
            "were made from, correct `format` or `encoding`, or `exclude` it."
        )


def is_text(source: Source, head: bytes) -> bool:
    """In a tree, a file that is not is counted as skipped."""
    part = source.part
    if 0 not in head:
        return True
    if not part.in_tree:
        refuse_token_ids(source, head)
        raise ToksmithError(f"{part.path} is not plain text. Set its `format` or `encoding`.")
    utf16 = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    source.skip(NOT_UTF8 if utf16 else "binary", (part.end or part.size) - part.start)
    return False


def plain_file(source: Source) -> bytes | None:
    """A short cut for trees of many files: one that is small, valid and stored as it reads."""
    options = source.options
    if source.part.format != "text" or options.encoding != "utf-8" or options.separator:
        return None
    data = None if split_name(source.part.path).compression else source.small()
    with suppress(UnicodeDecodeError):
        if data and 0 not in data and not data.decode().startswith("\ufeff"):
            return data
    return None


def read(source: Source) -> Iterator[bytes | Pieces]:
    part = source.part
    with source.stream() as stream:
        mark = stream.tell() if part.end else 0
        if not is_text(source, head := stream.read(SNIFFED)):
            return
        if part.end:
            stream.seek(mark + part.start)
            yield from _pieces(source, stream, b"")
            return
        most = BLOCK if source.glance else _STRAY_BYTES
        while len(head) < most and stream.peek(1):
            head += stream.read(min(max(part.size, len(head)), most - len(head)))
        if stream.peek(1):
            yield from _pieces(source, stream, head)
        elif (text := _valid(source, head, 0, stray=part.in_tree)) or not head:
            yield text


def _valid(source: Source, data: bytes, position: int, *, stray: bool = False) -> bytes:
    """Under `on_error: skip`, a few bad bytes are dropped. More mean another encoding."""
    try:
        data.decode()
    except UnicodeDecodeError as error:
        kept = data.decode(errors="ignore").encode() if source.skips_errors else b""
        if len(data) - len(kept) > max(_FEW_BAD, _SMALL_SHARE * len(data)):
            kept = b""
        if stray:
            source.skip(NOT_UTF8, len(data) - len(kept))
        else:
            source.fault(NOT_UTF8, position + error.start, len(data) - len(kept))
        return kept
    return data


def _pieces(source: Source, stream: BinaryIO, chunk: bytes) -> Iterator[Pieces]:
    """A part runs from the cut of its first step to the cut of the step after its last."""
    position, end = source.part.start, source.part.end or 1 << 62
    tail, last, is_first = b"", False, not position
    while not last:
        chunk = chunk or stream.read(min(BLOCK, end + STEP - position))
        data, origin = tail + chunk, position - len(tail)
        cuts = grid_cuts(memoryview(data), len(tail) + STEP * (position == 0), STEP)
        if position == 0 or position > source.part.start:
            cuts = np.append(0, cuts)
        if not chunk:
            cuts = np.append(cuts, len(data))
        last = not chunk or position + len(chunk) > end
        position, chunk, cuts = position + len(chunk), b"", np.unique(cuts)
        if len(cuts) > 1:
            pieces = [_valid(source, data[a:b], origin + a) for a, b in pairwise(cuts.tolist())]
            kept = Ragged(np.frombuffer(data, np.uint8), cuts)
            if sum(map(len, pieces)) < len(kept.flat):
                kept = Ragged.from_bytes(list(filter(None, pieces)))
            if kept.rows:
                positions = origin + cuts[:-1][list(map(bool, pieces))]
                if is_first:  # It starts the document, even if bad bytes came before it.
                    positions[0], is_first = 0, False
                yield Pieces(as_arrow(kept, TEXT), positions)
        tail = data[cuts[-1] :] if len(cuts) else b""
