"""Check the texts that a caller gives, so that a bad one is named the same way on every path."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from toksmith.errors import ToksmithError

Item = TypeVar("Item")


def many(texts: Iterable[Item]) -> Iterable[Item]:
    if isinstance(texts, str | bytes):
        raise ToksmithError("This takes many texts, and was given one. Put it in a list.")
    return texts


def require_text(text: object, which: str = "The text") -> None:
    if not isinstance(text, str):
        raise ToksmithError(f"{which} is {text!r:.40}, not a string. Leave it out, or convert it.")
    try:
        text.isascii() or text.encode()
    except UnicodeEncodeError as error:
        raise ToksmithError(
            f"{which} has half of a surrogate pair at character {error.start}, which is not text. "
            "Decode its bytes with errors='replace'."
        ) from None


def require_texts(texts: list[str], first: int = 0) -> None:
    """`first` is the position of the first among all that the caller gave."""
    for position, text in enumerate(texts, first):
        if type(text) is not str or not text.isascii():
            require_text(text, f"The text at position {position}")


def in_growing_batches(texts: Iterable[str], most: int) -> Iterator[tuple[int, list[str]]]:
    """Each with the position of its first text. The first results come at once."""
    batch: list[str] = []
    size = done = first = 0
    for text in texts:
        batch.append(text)
        size += len(text) + 1 if isinstance(text, str) else most
        if size > min(done, most):
            yield first, batch
            batch, size, done, first = [], 0, done + size, first + len(batch)
    yield first, batch
