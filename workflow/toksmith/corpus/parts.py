"""What planning and the jobs say to each other about a corpus's files. Nothing here reads one."""

from typing import Literal

import msgspec

from toksmith.store.artifacts import Input
from toksmith.store.digests import Stamp

# The reasons for leaving text out that more than one module gives or tests.
NOT_UTF8, FAILS_WHERE, EXCLUDED = "not UTF-8", "failing `where`", "excluded"
LEFTOVER, METADATA, OTHER_SPLIT = "a tool's leftover", "metadata", "in another split"
OTHER_SUBSET, NOT_A_NOTEBOOK = "in another subset", "not a notebook"
Scalar = bool | int | float | str


class Part(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A file, or the records that start in a range of its bytes."""

    path: str
    format: str
    stamp: Stamp
    in_tree: bool = False  # It was found rather than named, so it may turn out not to be text.
    start: int = 0
    end: int | None = None  # Set only if the file spans several parts.

    @property
    def size(self) -> int:
        """Of the whole file."""
        return self.stamp.size


class Condition(msgspec.Struct, frozen=True, array_like=True):
    """One test of `where`, such as Condition("score", ">=", 2)."""

    column: str
    operator: str
    value: Scalar | list[Scalar]


class FileChoice(msgspec.Struct, frozen=True):
    """The keys of a corpus that decide which files of a folder or an archive are read, and how."""

    format: str | None = None
    include: list[str] = []
    exclude: list[str] = []
    split: list[str] = []
    subset: list[str] = []
    each: bool = False


class ReaderOptions(msgspec.Struct, frozen=True):
    """The keys of a corpus that decide what its files hold."""

    field: list[str] = []
    encoding: str = "utf-8"
    delimiter: str | None = None
    quoting: bool | None = None
    header: bool = True
    separator: str | None = None
    where: list[list[Condition]] = []  # A record is kept if it passes all tests of any one list.
    group_by: str | None = None
    on_error: Literal["stop", "skip"] = "stop"
    members: FileChoice = FileChoice()  # For archives.

    @property
    def makes_groups(self) -> bool:
        """If so, the names of its corpora are known only once it is read."""
        return bool(self.group_by) or self.members.each


class ReadAs(msgspec.Struct, frozen=True, order=True, array_like=True):
    """How a file was read."""

    format: str
    field: tuple[str, ...] = ()


class Parts(Input, frozen=True):
    """The sources of one shard, as an input of a build."""

    parts: list[Part]


class Skipped(msgspec.Struct, frozen=True, order=True, array_like=True):
    """A row of skipped.csv: what listing or reading left out of one path, for one reason."""

    corpus: str
    path: str
    reason: str
    records: int
    bytes: int
