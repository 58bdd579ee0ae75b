"""Find a model's files, in a folder or on the Hub. Neither pickles nor code are ever read."""

import json
from collections.abc import Callable
from pathlib import Path

from toksmith.errors import ToksmithError
from toksmith.tokenizer.locating import MODEL_CONFIG

GENERATION_CONFIG, INDEX = "generation_config.json", "model.safetensors.index.json"
_WEIGHTS = "model.safetensors"
_COPIED = ("preprocessor_config.json", "LICENSE")


def model_files(source: str, find: Callable[[str], Path | None]) -> dict[str, Path]:
    """By name. `find` gives a file's path, if the source has it."""
    if not find(MODEL_CONFIG):
        raise ToksmithError(f"`embeddings` needs a model, and {source} has no {MODEL_CONFIG}.")
    needed = [_WEIGHTS]
    if not find(_WEIGHTS) and (index := find(INDEX)):
        needed = [INDEX, *sorted(set(json.loads(index.read_bytes())["weight_map"].values()))]
    found = {}
    for name in needed:
        if Path(name).name != name or not name.endswith((".safetensors", INDEX)):
            raise ToksmithError(f"{INDEX} of {source} names {name}, which is no file beside it.")
        if not (path := find(name)):
            raise ToksmithError(
                f"`embeddings` needs {name}, which {source} lacks. Download it; or, if the weights "
                "are in another format, save them with `save_pretrained` and name that folder."
            )
        found[name] = path
    others = {name: find(name) for name in (MODEL_CONFIG, GENERATION_CONFIG, *_COPIED)}
    return found | {name: path for name, path in others.items() if path}


def local_model_files(source: str) -> dict[str, Path]:
    path = Path(source).expanduser()
    folder = path if path.is_dir() else path.parent
    return model_files(source, lambda name: folder / name if (folder / name).is_file() else None)
