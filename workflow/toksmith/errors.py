"""Mistakes that a user can mend."""

import errno
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

NO_SPACE_ERRNOS = (errno.ENOSPC, errno.EDQUOT)


class ToksmithError(Exception):
    """Shown without a traceback, so its text names the file or key and the remedy."""


@contextmanager
def explain_full_disk(path: object) -> Iterator[None]:
    """Name `path` if a write fails for lack of space, since the system's error names no file."""
    try:
        yield
    except OSError as error:
        if error.errno not in NO_SPACE_ERRNOS:
            raise
        raise ToksmithError(
            f"{path} cannot be written: {error.strerror}. Free some space, or choose another disk."
        ) from None


def require(condition: object, remedy: str) -> None:
    """For checks of the config. Pydantic puts the key's name before the remedy."""
    if not condition:
        raise ValueError(remedy)


def nearest(word: str, known: Iterable[str]) -> str:
    """The remedy for an unknown name."""
    import difflib  # Every job imports this module, and few fail.

    known = list(known)
    close = difflib.get_close_matches(word.strip().lower(), known, n=1)
    return f"did you mean `{close[0]}`?" if close else f"use one of {', '.join(known)}"
