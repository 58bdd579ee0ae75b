"""Tell which of a model's tensors have a row for each token."""

import re
from collections.abc import Sequence

from toksmith.errors import ToksmithError
from toksmith.export.model.configs import ModelConfig, numbers_in
from toksmith.export.model.weights import FLOATS, Tensor

_INPUT = r"embed_tokens|wte|word_embeddings|embed_in|shared|tok_embeddings|embeddings?"
_OUTPUT = (
    r"lm_head|lm_head\.decoder|predictions|predictions\.decoder|decoder|embed_out|output|head"
    r"|vocab_projector|output_projection|proj_out|generator_lm_head"
)
_NAMES = re.compile(
    rf"(?:.*\.)?(?:(?P<input>{_INPUT})\.weight|(?:{_OUTPUT})\.(?:weight|bias)|final_logits_bias)"
)
_OF_THE_BODY = re.compile(r"\.\d+\.|position|wpe")


def vocabulary_tensors(tensors: Sequence[Tensor], config: ModelConfig, rows: int) -> list[Tensor]:
    """A tensor must have both the size and the name of one. Any doubt is a refusal."""
    alike = [key for key, n in numbers_in(config) if n == rows and not key.endswith("vocab_size")]
    found, has_input = [], False
    for tensor in (tensor for tensor in tensors if rows in tensor.shape):
        if alike and _OF_THE_BODY.search(tensor.name):
            continue
        named = _NAMES.fullmatch(tensor.name)
        is_by_row = tensor.shape[0] == rows or tensor.shape == (1, rows)
        if not (named and is_by_row and len(tensor.shape) <= 2):
            also = f", and so has `{alike[0]}`" if alike else ""
            raise ToksmithError(
                f"`embeddings` cannot tell whether {tensor.name}, of shape {list(tensor.shape)}, "
                f"belongs to the vocabulary, which has the size {rows}{also}. Remove "
                "`embeddings`, and resize the model by the tokenizer's old_ids.json."
            )
        if tensor.dtype not in FLOATS:
            raise ToksmithError(
                f"{tensor.name} is quantised ({tensor.dtype}). Adapt the model that it was made "
                "from, and quantise that."
            )
        found.append(tensor)
        has_input |= bool(named["input"])
    if not has_input:
        raise ToksmithError(
            f"The model has no token embedding with the {rows} rows that its config.json states. "
            "Check that both are of one model."
        )
    return found
