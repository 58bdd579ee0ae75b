"""The size of the vocabulary, and the token ids, in config.json and generation_config.json."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from toksmith.errors import ToksmithError

ModelConfig = dict[str, Any]  # Each kind of model has keys of its own.
_IDS = re.compile(r".*_token_(ids?|index)|(bos|eos|pad|unk|mask)_index|.*suppress_tokens")
_SEQUENCES = ("bad_words_ids", "force_words_ids")


def numbers_in(config: ModelConfig) -> Iterator[tuple[str, int]]:
    for key, value in config.items():
        if isinstance(value, dict):
            yield from numbers_in(value)
        elif type(value) is int:
            yield key, value


def stated_rows(config: ModelConfig) -> int:
    sizes = {number for key, number in numbers_in(config) if key == "vocab_size"}
    if len(sizes) != 1:
        raise ToksmithError(
            f"The model's config.json states {len(sizes)} values of `vocab_size`, so `embeddings` "
            "cannot tell which tensors are the vocabulary's. Remove `embeddings`."
        )
    return sizes.pop()


def adapted(
    config: ModelConfig, new_ids: Mapping[int, int], old_rows: int, rows: int
) -> ModelConfig:
    """`new_ids` has the old ids that remain. A list loses those that do not."""

    def renumbered(key: str, number: int) -> int:
        if number >= 0 and number not in new_ids:
            raise ToksmithError(
                f"The model's `{key}` is {number}, a token that the new vocabulary lacks. Make it "
                "a special token in a copy of the base."
            )
        return new_ids.get(number, number)

    def value_of(key: str, value: object) -> object:
        if key.endswith("vocab_size") and value == old_rows:
            return rows
        if isinstance(value, dict) and key.endswith("_to_id"):
            return {name: renumbered(key, number) for name, number in value.items()}
        if isinstance(value, dict):
            return adapted(value, new_ids, old_rows, rows)
        if isinstance(value, int) and _IDS.fullmatch(key):
            return renumbered(key, value)
        if not isinstance(value, list):
            return value
        if _IDS.fullmatch(key):
            return [new_ids[number] for number in value if number in new_ids]
        if key in _SEQUENCES:
            kept = [ids for ids in value if all(number in new_ids for number in ids)]
            return [[new_ids[number] for number in ids] for ids in kept] or None
        if key == "forced_decoder_ids":
            return [[place, n if n is None else renumbered(key, n)] for place, n in value]
        return value

    # `auto_map` names the repository's own code, which is not copied.
    return {key: value_of(key, value) for key, value in config.items() if key != "auto_map"}
