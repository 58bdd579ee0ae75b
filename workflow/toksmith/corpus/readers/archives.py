"""Tar and zip archives, read as folders. No member is ever written under its own name.

Readers need to open a file more than once, so a compressed tar is first unpacked into one nameless
file in the job's scratch folder.
"""

import io
import mmap
import posixpath
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from lzma import LZMAError
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

import pyarrow as pa
from msgspec.structs import replace

from toksmith.corpus.listing.folders import Folder, require_keys_apply
from toksmith.corpus.listing.names import File, LeftOut, NameRules
from toksmith.corpus.parts import Part, ReaderOptions
from toksmith.corpus.readers import ARCHIVES, split_name
from toksmith.corpus.readers.decoding import Damaged
from toksmith.corpus.readers.source import SMALL, Source
from toksmith.errors import ToksmithError
from toksmith.store.digests import Stamp

DEEPEST, MOST_MEMBERS = 3, 1_000_000
MOST_EXPANSION, ALWAYS_ALLOWED = 500, 256 << 20
_GLANCE_BYTES, _GLANCE_MEMBERS = 16 << 20, 5000
_SEEKING_FORMATS = ("parquet", "arrow", *ARCHIVES)
# zipfile raises the last two for a method that it lacks, and for a password.
_DAMAGE = (
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    LZMAError,
    NotImplementedError,
    RuntimeError,
)


class _Stored(NamedTuple):
    name: str
    size: int | None  # None for a link or a device.
    open: Callable[[], object]
    is_cut: bool = False  # By a glance.


class _Unpacked(NamedTuple):
    """An archive without its outer compression. A glance may have only its start."""

    file: BinaryIO
    size: int
    stored_size: int

    def stored_bytes_read(self) -> int:
        return self.file.tell() * self.stored_size // self.size


@dataclass
class _Allowance:
    """How much an archive and those within it may still expand to."""

    path: str
    left: int

    def spend(self, size: int) -> None:
        self.left -= size
        if self.left < 0:
            raise _past_limit(self.path, f"expands to over {MOST_EXPANSION} times its size")


class Member(Source):
    def __init__(self, archive: Source, file: File, stored: _Stored, group: str) -> None:
        super().__init__(file.part, archive.options, archive.scratch, glance=archive.glance)
        self.member, self.group = f"{archive.member}/{stored.name}", archive.group or group
        self.findings, self._stored = archive.findings, stored

    def open(self) -> BinaryIO:
        return self.watched(cast(BinaryIO, self._stored.open()))

    def fault(self, reason: str, where: int | str, size: int, remedy: str = "Mend it") -> None:
        if not self._stored.is_cut:
            super().fault(reason, where, size, remedy)

    def small(self) -> bytes | None:
        if self.part.size > SMALL:
            return None
        with suppress(*_DAMAGE, OSError, EOFError), self.open() as file:  # The long way names it.
            return file.read()
        return None

    @contextmanager
    def reading(self) -> Iterator[None]:
        with super().reading(), _as_damage():
            yield

    @contextmanager
    def unzipped(self) -> Iterator[None]:
        """A step back in a zip's member would read it again from its start."""
        with self.open() as stream, _scratch_copy(self.scratch, stream) as copy:
            mapped = pa.py_buffer(
                mmap.mmap(copy.fileno(), 0, prot=mmap.PROT_READ) if copy.tell() else b""
            )
            self._stored = self._stored._replace(
                open=lambda: io.BufferedReader(pa.BufferReader(mapped))
            )
            yield


def sources_in(
    archive: Source, allowance: _Allowance | None = None, depth: int = 1
) -> Iterator[Source]:
    """Each is good until the next is asked for."""
    path, is_zip = archive.part.path, archive.part.format == "zip"
    if depth > DEEPEST:
        raise _past_limit(path, f"lies within {DEEPEST} other archives")
    allowance = allowance or _Allowance(
        path, max(ALWAYS_ALLOWED, MOST_EXPANSION * archive.part.size)
    )
    with archive.reading(), _as_damage(), ExitStack() as stack:
        unpacked = _unpacked(archive, stack, allowance)
        stored = _listed(archive, unpacked, allowance)
        unread = 0  # What a glance leaves out of inner archives and zipped tables.
        for member in _chosen(archive, stored, each=depth == 1 and archive.options.members.each):
            try:
                if member.part.format in _SEEKING_FORMATS:
                    yield from _opened(member, is_zip, allowance, depth)
                    unread += member.part.size - member.stored_bytes_read
                else:
                    yield member
            finally:  # A glance may end within a member.
                archive.stored_bytes_read = unpacked.stored_bytes_read()
        if not archive.glance or len(stored) < _GLANCE_MEMBERS:
            share = 1 - unread / max(sum(one.size or 0 for one in stored), 1)
            archive.stored_bytes_read = round(share * unpacked.stored_size)


def _opened(member: Member, is_zipped: bool, allowance: _Allowance, depth: int) -> Iterator[Source]:
    """A member whose reader seeks; or, if it is an archive, what it holds."""
    if is_zipped and member.glance and member.part.size > _GLANCE_BYTES:
        return
    with member.reading(), member.unzipped() if is_zipped else nullcontext():
        if member.part.format in ARCHIVES:
            yield from sources_in(member, allowance, depth + 1)
        else:
            yield member


class MemberStream(NamedTuple):
    name: str
    size: int
    read: Callable[[int], bytes]  # It is valid until the next member is requested.


def iterate_members(part: Part) -> Iterator[MemberStream]:
    """Yield the regular files of an archive in one pass, up to the first corrupt one."""
    source = Source(part, ReaderOptions())

    def read_member(open_member: Callable[[], object], size: int) -> bytes:
        with suppress(*_DAMAGE, OSError, EOFError):  # Reading the corpus reports the corruption.
            return cast(BinaryIO, open_member()).read(size)
        return b""

    with suppress(*_DAMAGE, OSError, EOFError), source.unpacked() as stream:
        if part.format == "zip":
            members = _in_zip(stream)
        else:
            tar = tarfile.TarFile.open(fileobj=stream, mode="r|")
            members = (
                _Stored(_plain(info.name), info.size, partial(tar.extractfile, info))
                for info in tar
                if info.isfile()
            )
        for member in islice(members, MOST_MEMBERS):
            if member.size is not None and not member.name.startswith("__MACOSX/"):
                yield MemberStream(member.name, member.size, partial(read_member, member.open))


def _unpacked(archive: Source, stack: ExitStack, allowance: _Allowance) -> _Unpacked:
    if not split_name(archive.part.path).compression:
        file = stack.enter_context(archive.unpacked())
        return _Unpacked(file, archive.part.size, archive.part.size)
    most = _GLANCE_BYTES if archive.glance else allowance.left + 1
    with archive.unpacked() as stream:
        copy = stack.enter_context(_scratch_copy(archive.scratch, stream, most))
        size = copy.tell()
        stored_size = archive.position()
    _Allowance(allowance.path, allowance.left).spend(size)
    copy.seek(0)
    return _Unpacked(copy, size, stored_size or archive.part.size)


def _listed(archive: Source, unpacked: _Unpacked, allowance: _Allowance) -> list[_Stored]:
    stored: list[_Stored] = []
    members = (
        _in_zip(unpacked.file)
        if archive.part.format == "zip"
        else _in_tar(unpacked.file, unpacked.size, bool(archive.glance))
    )
    for one in members:
        allowance.spend(one.size or 0)
        stored.append(one)
        if len(stored) > MOST_MEMBERS:
            raise _past_limit(archive.part.path, f"has over {MOST_MEMBERS:,} members")
        if archive.glance and len(stored) == _GLANCE_MEMBERS:
            break
    return stored


def _in_zip(file: BinaryIO) -> Iterator[_Stored]:
    archive = zipfile.ZipFile(file)
    for one in archive.infolist():
        if not one.is_dir():
            is_link = one.external_attr >> 28 == 0o12
            yield _Stored(
                _plain(one.filename), None if is_link else one.file_size, partial(archive.open, one)
            )


def _in_tar(file: BinaryIO, size: int, may_be_cut: bool) -> Iterator[_Stored]:
    archive = tarfile.TarFile(fileobj=file)
    for one in archive:
        is_cut = one.isfile() and not one.issparse() and one.offset_data + one.size > size
        if is_cut and may_be_cut:
            one.size = size - one.offset_data
        if not one.isdir():
            yield _Stored(
                _plain(one.name),
                one.size if one.isfile() else None,
                partial(archive.extractfile, one),
                is_cut and may_be_cut,
            )
        if is_cut and may_be_cut:
            return
    # tarfile takes a damaged header, or the end of a cut file, for the end of the archive.
    file.seek(archive.offset)
    if not may_be_cut and (not (rest := file.read(SMALL)) or rest.strip(b"\0")):
        raise Damaged("it is cut short or damaged, or has another archive after it")


def _chosen(archive: Source, stored: list[_Stored], *, each: bool) -> Iterator[Member]:
    """A folder that holds all members counts as the archive itself."""
    choice, by_name = replace(archive.options.members, each=each), {one.name: one for one in stored}
    rules, files, left_out = NameRules(choice), [], []
    against_folder = cache(
        lambda name: (
            name and (against_folder(posixpath.dirname(name)) or rules.against_folder(name))
        )
    )
    wanted = [name for name in by_name if not name.startswith(("__MACOSX/", "._"))]
    top = wanted[0].partition("/")[0] + "/" if wanted else ""
    top = top if all(name.startswith(top) for name in wanted) else ""
    for full_name, one in by_name.items():
        name, path = full_name.removeprefix(top), f"{archive.part.path}/{full_name}"
        reason = against_folder(posixpath.dirname(name)) or rules.against_file(name, in_tree=True)
        if reason or one.size is None:
            left_out.append(LeftOut(name, path, reason or "not a regular file", one.size or 0))
        else:
            files.append(File(path, name, Stamp(one.size), in_tree=len(wanted) > 1))

    def stored_as(file: File | LeftOut) -> _Stored:
        return by_name[file.path[len(archive.part.path) + 1 :]]

    def read_head(file: File, size: int) -> bytes:
        with suppress(*_DAMAGE, OSError, EOFError):  # Reading the member reports the corruption.
            return cast(BinaryIO, stored_as(file).open()).read(size)
        return b""

    if choice.split and split_name(archive.part.path).stem.lower() in choice.split:
        choice = replace(choice, split=[])  # The archive is that split.
    corpora = Folder(choice, read_head, left_out).corpora(files)
    for row in left_out:
        archive.skip(row.reason, row.size, member=f"/{stored_as(row).name}")
    require_keys_apply(archive.options, [file for files in corpora.values() for file in files])
    for group, files in corpora.items():
        yield from (Member(archive, file, stored_as(file), group) for file in files)


@contextmanager
def _scratch_copy(folder: Path | None, stream: BinaryIO, most: int = 1 << 62) -> Iterator[BinaryIO]:
    with tempfile.TemporaryFile(dir=folder) as copy:
        while copy.tell() < most and (chunk := stream.read(SMALL)):
            copy.write(chunk)
        copy.flush()
        yield copy


@contextmanager
def _as_damage() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise Damaged(str(error)) from None


def _plain(name: str) -> str:
    return posixpath.normpath(name).lstrip("/")


def _past_limit(path: str, problem: str) -> ToksmithError:
    return ToksmithError(f"{path} {problem}, which is the limit. Unpack it, and give the folder.")
