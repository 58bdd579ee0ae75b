"""The files of a folder or an archive, and which of them are left out for their names alone."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec

from toksmith.corpus.parts import EXCLUDED, LEFTOVER, FileChoice, Part
from toksmith.corpus.readers import ARCHIVES, format_of, split_name
from toksmith.errors import ToksmithError
from toksmith.store.digests import Stamp

_NEVER_TEXT = dict.fromkeys((".git", ".hg", ".svn", ".bzr", ".jj"), "version control")
_NEVER_TEXT |= dict.fromkeys((".cache", ".ipynb_checkpoints", "__MACOSX", ".DS_Store"), LEFTOVER)
_LEFTOVER_FILE = re.compile(  # Of macOS, of `datasets`, and of Hadoop and Spark.
    r"\._.*|cache-.*\.arrow|\..+\.crc|_SUCCESS|_(common_)?metadata|_(started|committed)_\w+"
)
Matcher = Callable[[str], object]


class File(msgspec.Struct, gc=False):
    path: str
    name: str  # Relative to the corpus, so that it survives a move.
    stamp: Stamp
    in_tree: bool  # Found rather than named: it may turn out not to be text.
    format: str = ""  # By its extension, until its folder says otherwise.

    def __post_init__(self) -> None:
        self.format = self.format or format_of(split_name(self.name).suffix)

    @property
    def part(self) -> Part:
        return Part(self.path, self.format, self.stamp, self.in_tree)

    def left_out(self, reason: str) -> "LeftOut":
        return LeftOut(self.name, self.path, reason, self.stamp.size)


class LeftOut(NamedTuple):
    name: str  # Relative to the corpus.
    path: str
    reason: str
    size: int = 0


class NameRules:
    """Each method gives the reason to leave a relative path out, or None."""

    def __init__(self, choice: FileChoice) -> None:
        self._include = matcher(choice.include, anywhere=True) if choice.include else None
        self._exclude = matcher(choice.exclude, anywhere=True) if choice.exclude else None
        self._all_are_archives = choice.format in ARCHIVES

    def against_folder(self, name: str) -> str | None:
        if reason := _NEVER_TEXT.get(name.rpartition("/")[2]):
            return reason
        return EXCLUDED if self._exclude and self._exclude(name) else None

    def against_file(self, name: str, *, in_tree: bool) -> str | None:
        """An archive passes `include` as a folder does, since its members may match."""
        if in_tree and _LEFTOVER_FILE.fullmatch(name.rpartition("/")[2]):
            return LEFTOVER
        if reason := self.against_folder(name):
            return reason
        if not self._include or self._include(name) or self._all_are_archives:
            return None
        return None if format_of(split_name(name).suffix) in ARCHIVES else EXCLUDED


def matcher(globs: Sequence[str], *, anywhere: bool) -> Matcher:
    """Matches a relative path if it, or a folder above it, matches a glob.

    With `anywhere`, a glob that has no slash may match at any depth, as in .gitignore.
    """
    bare = [text.rstrip("/") for text in globs if anywhere and "/" not in text.rstrip("/")]
    rooted = [text.removeprefix("./").strip("/") for text in globs if text.rstrip("/") not in bare]
    by_name, by_path = _compiled(bare), _compiled([*rooted, *(f"{text}/**" for text in rooted)])
    return lambda path: any(map(by_name, path.split("/"))) or by_path(path)


def _compiled(globs: Sequence[str]) -> Matcher:
    from wcmatch import glob  # Most corpora have no glob.

    syntax = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.FORCEUNIX
    expressions: list[str] = []
    for text in globs:
        try:
            expressions += glob.translate(text, flags=syntax)[0]
        except Exception as error:  # The library does not export its error for too many braces.
            raise ToksmithError(f"the glob {text} cannot be used: {error}.") from None
        if any("(?!)" in expression for expression in expressions):
            raise ToksmithError(f"the glob {text} can match nothing. Write a range as in [a-z].")
    return re.compile("|".join(expressions) or "(?!)").match


def member_of(name: str) -> str:
    """The corpus that `each` puts a file in: `de/a.txt` and `de.jsonl.gz` both give `de`."""
    top, nested, _ = name.partition("/")
    member = top if nested else split_name(top).stem
    # In an ASCII locale, the bytes of a UTF-8 name arrive as surrogates.
    member = member.encode(errors="surrogateescape").decode(errors="surrogateescape")
    return member.encode(errors="backslashreplace").decode()
