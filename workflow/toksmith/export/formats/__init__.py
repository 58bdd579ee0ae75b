"""The files that are exported beside tokenizer.json. A format is a module with:

obstacle(trained) -> an Obstacle, or None
write(trained, folder) -> facts for the manifest
LIBRARY, and encoder(folder, facts) -> a function from texts to ids, run by that library;
    or LIBRARY is None
"""

from collections.abc import Callable
from typing import NamedTuple

Facts = dict[str, object]
Encoder = Callable[[list[str]], list[list[int]]]


class Obstacle(NamedTuple):
    """Why a format cannot hold a tokenizer."""

    reason: str
    by_a_setting: bool = True  # If not, it is for another kind of model, and no summary names it.


EXPORTS = {
    "tokenizer_config.json": f"{__name__}.transformers_config",
    "tokenizer.model": f"{__name__}.sentencepiece_model",
    "tokenizer.tiktoken": f"{__name__}.tiktoken_ranks",
    "vocab.json": f"{__name__}.vocab_pair",
    "tokenizer.gguf": f"{__name__}.gguf_vocabulary",
}
