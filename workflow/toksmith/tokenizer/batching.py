"""Templates, truncation and padding, on lists of ids."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from toksmith.errors import ToksmithError
from toksmith.tokenizer.engines.engine import Template

if TYPE_CHECKING:
    from toksmith.kernels.ragged import Array


def fill(
    template: Template, texts: dict[str, list[int]], limit: int | None
) -> tuple[list[int], list[int]]:
    """Ids and type ids. Truncation shortens the longer text first, and keeps the special tokens."""
    if limit is not None:
        space = limit - sum(item not in texts for item, _ in template)
        if space < 0:
            raise ToksmithError(f"max_length {limit} leaves no room for the template; raise it.")
        *shorter, longer = sorted(texts, key=lambda name: len(texts[name]))
        kept = {name: texts[name][: space // 2] for name in shorter}
        texts = kept | {longer: texts[longer][: space - sum(map(len, kept.values()))]}
    ids: list[int] = []
    type_ids: list[int] = []
    for item, type_id in template:
        part = texts[item] if isinstance(item, str) else [item]
        ids += part
        type_ids += [type_id] * len(part)
    return ids, type_ids


def pad(
    rows: Sequence[tuple[list[int], list[int]]], width: int | None, pad_id: int | None
) -> dict[str, "Array"]:
    import numpy as np

    lengths = np.array([len(ids) for ids, _ in rows], np.int64)
    mask = np.arange(width or lengths.max(initial=0)) < lengths[:, None]
    if pad_id is None and not mask.all():
        raise ToksmithError("This tokenizer has no pad token; pass pad_id, such as its eos_id.")
    ids, type_ids = np.full(mask.shape, pad_id or 0, np.int64), np.zeros(mask.shape, np.int64)
    ids[mask] = [number for row, _ in rows for number in row]
    type_ids[mask] = [number for _, row in rows for number in row]
    return {"input_ids": ids, "attention_mask": mask.astype(np.int64), "token_type_ids": type_ids}
