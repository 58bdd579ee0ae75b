"""What a library must offer to stand behind a `Tokenizer`."""

from collections.abc import Sequence
from typing import Protocol

Span = tuple[int, int]  # A token's start and end, in characters.
# A template is a list of (special token's id, type id); "A" and "B" stand for the texts.
Template = list[tuple[int | str, int]]
PLAIN_TEMPLATES: tuple[Template, Template] = [("A", 0)], [("A", 0), ("B", 1)]


class Engine(Protocol):
    """No template, padding or truncation is applied, and special tokens' text stays text."""

    def encode(self, texts: Sequence[str], allow_special: bool) -> list[list[int]]: ...

    def encode_with_offsets(
        self, text: str, allow_special: bool
    ) -> tuple[list[int], list[Span]]: ...

    def decode(self, rows: Sequence[Sequence[int]]) -> list[str]: ...

    @property
    def kind(self) -> str:
        """The model's type, in lower case."""

    @property
    def tokens(self) -> list[str]:
        """By id."""

    @property
    def specials(self) -> dict[str, int]: ...

    @property
    def roles(self) -> dict[str, str]:
        """Those that the model file itself states."""

    @property
    def templates(self) -> tuple[Template, Template]: ...

    @property
    def spellings(self) -> list[bytes]:
        """The text that each token stands for."""

    def canonical(self) -> bytes:
        """All that affects ids, in a form that does not depend on how the file was written."""
