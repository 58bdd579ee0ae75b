"""Toksmith trains, evaluates and exports tokenizers. In Python, see `load` and `train`."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from toksmith.errors import ToksmithError
    from toksmith.in_process import train
    from toksmith.tokenizer.tokenizer import Tokenizer, load

__all__ = ["Tokenizer", "ToksmithError", "load", "train"]


def __getattr__(name: str) -> object:
    # On demand, because every job and command imports this package and few need a tokenizer.
    if name not in __all__:
        raise AttributeError(f"module 'toksmith' has no attribute {name!r}")
    if name == "train":
        from toksmith.in_process import train

        return train
    from toksmith.tokenizer import tokenizer

    return getattr(tokenizer, name)
