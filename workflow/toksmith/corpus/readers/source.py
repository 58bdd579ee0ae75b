"""A file, or a byte range of one, as a reader sees it: its bytes, and where faults go."""

import codecs
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, cast

import pyarrow as pa

from toksmith.corpus.listing.files import has_changed, is_remote, open_file
from toksmith.corpus.parts import NOT_UTF8, Part, ReadAs, ReaderOptions, Skipped
from toksmith.corpus.readers import split_name
from toksmith.corpus.readers.decoding import Damaged, decoded
from toksmith.errors import ToksmithError
from toksmith.store.digests import stamp_of

if TYPE_CHECKING:
    from toksmith.corpus.readers.fields import Field

BLOCK = 4 << 20
MAX_RECORD = 128 << 20
SMALL = 1 << 20
_UTF16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_OF_THE_SERVICE = ("AWS Error", "google::cloud::Status")


@dataclass
class Tally:
    records: int = 0
    bytes: int = 0


@dataclass
class Findings:
    """What reading finds out besides the text. An archive's members share the archive's."""

    skipped: dict[tuple[str, str], Tally] = field(default_factory=dict)  # By member and reason.
    read_as: set[ReadAs] = field(default_factory=set)
    fields: "list[Field]" = field(default_factory=list)  # Of the first file that has any.


class Source:
    member = ""  # Its path within the archive that holds it, after a slash.
    group = ""  # The corpus that `each` gives a member.

    def __init__(
        self,
        part: Part,
        options: ReaderOptions,
        scratch: Path | None = None,
        *,
        glance: float = 0,
    ) -> None:
        """Archives are unpacked in `scratch`. A `glance` ends at that monotonic time."""
        self.part, self.options, self.scratch, self.glance = part, options, scratch, glance
        self.findings = Findings()
        self.format = part.format  # As its reader took it.
        self.field: tuple[str, ...] = ()  # The columns that gave the text.
        self._file: BinaryIO | None = None
        self.stored_bytes_read = 0  # As far as the text that was handed on.

    def open(self) -> BinaryIO:
        return self.watched(open_file(self.part.path))

    def watched(self, file: BinaryIO) -> BinaryIO:
        """The file that was opened last tells how far reading has come."""
        self._file = file
        return file

    def small(self) -> bytes | None:
        """All of a small local file as it is stored, with the fewest system calls. Else None."""
        path, size = self.part.path, self.part.size
        if size > SMALL or self.part.end or is_remote(path):
            return None
        try:
            descriptor = os.open(path, os.O_RDONLY)
            try:
                data, status = os.read(descriptor, size + 1), os.fstat(descriptor)
            finally:
                os.close(descriptor)
        except OSError:
            return None  # The long way names the cause.
        return data if len(data) == size and stamp_of(status) == self.part.stamp else None

    @contextmanager
    def unpacked(self, encoding: str = "utf-8") -> Iterator[io.BufferedReader]:
        """The whole file, decompressed and as UTF-8."""
        with self.open() as file:
            compression = split_name(self.part.path).compression
            if compression and not self.part.size:
                raise Damaged("the file is empty")
            if compression or encoding != "utf-8":
                file = decoded(file, compression, encoding, lenient=self.skips_errors)
            elif is_remote(self.part.path):
                file = io.BufferedReader(cast(io.RawIOBase, file))
            yield cast(io.BufferedReader, file)

    @contextmanager
    def stream(self) -> Iterator[io.BufferedReader]:
        """The whole file as UTF-8 text, after any byte-order mark."""
        with self.unpacked(self.options.encoding) as stream:
            head = stream.peek(3)
            if head.startswith(_UTF16) and not (self.part.in_tree and self.part.format == "text"):
                raise ToksmithError(
                    f"{self.part.path} is UTF-16. Set `encoding: utf-16` on its corpus."
                )
            if head.startswith(codecs.BOM_UTF8):
                stream.read(3)
            yield stream

    def head(self, size: int) -> bytes:
        """A stream that is being read meanwhile still tells how far reading has come."""
        being_read = self._file
        with self.stream() as stream:
            self._file = being_read
            return stream.read(size)

    @property
    def skips_errors(self) -> bool:
        return self.options.on_error == "skip"

    def position(self) -> int | None:
        """In the stored bytes, while they are open."""
        return self._file.tell() if self._file and not self._file.closed else None

    def note_progress(self) -> None:
        self.stored_bytes_read = self.position() or self.stored_bytes_read

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Name the file in any failure, and refuse what was read from a file that changed."""
        path = self.part.path
        try:
            yield
        except UnicodeError as error:
            self._lose_the_rest("not in the given encoding", error, "Correct `encoding`")
        except (OSError, EOFError, pa.ArrowInvalid) as error:
            if getattr(error, "errno", None) or any(part in str(error) for part in _OF_THE_SERVICE):
                raise ToksmithError(
                    f"{path} cannot be read: {error}. Mend that, or `exclude` it."
                ) from None
            reason = f"truncated or not {self.part.format}"
            self._lose_the_rest(reason, error, "Fetch it again, correct `format`")
        finally:
            if not self.member and has_changed(path, self.part.stamp):
                raise ToksmithError(
                    f"{path} changed during the run. Run again once it is complete."
                )

    def _lose_the_rest(self, reason: str, error: Exception, remedy: str) -> None:
        """How much text that is cannot be known, so its stored size counts."""
        lost = (self.part.end or self.part.size) - max(self.part.start, self.stored_bytes_read)
        self.fault(reason, str(error).partition("\n")[0], max(lost, 1), remedy)

    def skip(self, reason: str, size: int, records: int = 1, member: str = "") -> None:
        if records:
            tally = self.findings.skipped.setdefault((self.member + member, reason), Tally())
            tally.records += int(records)
            tally.bytes += int(size)

    def list_skipped(self, corpus: str) -> list[Skipped]:
        return [
            Skipped(corpus, self.part.path + member, reason, tally.records, tally.bytes)
            for (member, reason), tally in self.findings.skipped.items()
        ]

    def fault(self, reason: str, where: int | str, size: int, remedy: str = "Mend it") -> None:
        """Stop the run, or under `on_error: skip` count it. An integer `where` is a byte offset."""
        if self.skips_errors:
            return self.skip(reason, size)
        if reason == NOT_UTF8:
            remedy = "Set `encoding` (such as cp1252)"
        raise ToksmithError(
            f"{self.part.path} ({self.place(where)}): {reason}. {remedy}, or set `on_error: skip`."
        )

    def too_long(self, where: int | str) -> ToksmithError:
        remedy = "Check `format`; `format: text` has no limit"
        return ToksmithError(
            f"{self.part.path} ({self.place(where)}): a record is over the limit of "
            f"{MAX_RECORD >> 20} MiB. {'Check `separator`' if self.options.separator else remedy}."
        )

    def place(self, where: int | str) -> str:
        if isinstance(where, str):
            return where
        line, left = 1, where
        with self.stream() as stream:
            while left and (chunk := stream.read(min(left, BLOCK))):
                line += chunk.count(b"\n")
                left -= len(chunk)
        return f"line {line}, byte offset {where}"
