"""Write the base's model with the new tokenizer, for `from_pretrained` to load."""

import json
import math
import shutil
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from toksmith import progress
from toksmith.export.folder import write_old_ids
from toksmith.export.model.configs import adapted, stated_rows
from toksmith.export.model.rows import Origins, new_rows
from toksmith.export.model.source import GENERATION_CONFIG, INDEX
from toksmith.export.model.vocabulary_tensors import vocabulary_tensors
from toksmith.export.model.weights import Replacement, read_weights, write_weights
from toksmith.kernels.ragged import Ragged
from toksmith.store.digests import digests_in, write_json, write_sealed
from toksmith.tokenizer.locating import MODEL_CONFIG
from toksmith.tokenizer.stored import StoredTokenizer
from toksmith.tokenizer.word_encoder import as_words
from toksmith.training.adapting.pieces import Pieces
from toksmith.words.components import Spec, all_ids, tokens_by_id

_TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json", "chat_template.jinja")
_MOST_PADDING = 128


def write_model(
    files: Mapping[str, Path], base: StoredTokenizer, new: StoredTokenizer, folder: Path
) -> int:
    """`files` are those of the model whose tokenizer is `base`. Returns the number of new rows."""
    config = json.loads(files[MODEL_CONFIG].read_bytes())
    weights = {n: read_weights(path) for n, path in files.items() if n.endswith(".safetensors")}
    tensors = [tensor for file in weights.values() for tensor in file.tensors]
    old_rows, new_spec = stated_rows(config), new.spec()
    by_token = vocabulary_tensors(tensors, config, old_rows)
    origins = _origins(base, new_spec, old_rows)
    rows = len(origins.old_ids)

    old_ids = write_old_ids(base.spec(), new_spec, folder)
    new_ids = {old: number for number, old in enumerate(old_ids) if old is not None}
    roles = _new_roles(base, new)
    for name in {MODEL_CONFIG, GENERATION_CONFIG} & files.keys():
        settings = adapted(json.loads(files[name].read_bytes()), new_ids, old_rows, rows)
        write_json(folder / name, settings | roles, indent=2)

    replacements = {}
    for tensor in by_token:
        shape = (rows, *tensor.shape[1:]) if tensor.shape[0] == old_rows else (1, rows)
        blocks = new_rows(tensor.mapped().reshape(old_rows, -1), origins)
        replacements[tensor.name] = Replacement(shape, blocks)
    progress.start(total := sum(tensor.size for tensor in tensors))
    with progress.part(total):
        for name, file in weights.items():
            write_weights(file, replacements, folder / name)

    if INDEX in files:
        _write_index(files[INDEX], folder)
    copied = {name: new.files[name].checked() for name in _TOKENIZER_FILES if name in new.files}
    for name, path in {**files, **copied}.items():
        if not (folder / name).exists():
            shutil.copyfile(path, folder / name)
    _write_manifest(new, folder)
    return old_ids.count(None)


def _origins(base: StoredTokenizer, new: Spec, old_rows: int) -> Origins:
    """A matrix that was padded is padded again, to the same power of two."""
    tokenizer, spec = base.load(), base.spec()
    old, tokens = all_ids(spec), tokens_by_id(new)
    multiple = math.gcd(old_rows, _MOST_PADDING) if old_rows > tokenizer.vocab_size else 1
    tokens += [""] * (-len(tokens) % multiple)
    old_ids = np.array([old.get(token, -1) for token in tokens])
    old_ids[old_ids >= old_rows] = -1  # A base may list tokens that its model has no row for.

    pieces = Pieces(spec, [token["content"] for token in spec["added_tokens"]])
    unseen = [token if n < 0 else "" for token, n in zip(tokens, old_ids, strict=True)]
    spellings = pieces.encoder()(as_words(unseen, byte_level=pieces.byte_level)).tolist()
    for added in new["added_tokens"]:  # They are written as plain text.
        if old_ids[added["id"]] < 0:
            spellings[added["id"]] = [] if added["special"] else tokenizer.encode(added["content"])
    known = [[n for n in ids if n < old_rows and n != tokenizer.unk_id] for ids in spellings]
    return Origins(old_ids, Ragged.from_ids(known), min(tokenizer.vocab_size, old_rows))


def _new_roles(base: StoredTokenizer, new: StoredTokenizer) -> dict[str, int | None]:
    """The ids for the configs, of the roles that the recipe gave or that new tokens took."""
    tokenizer, old = new.load(), all_ids(base.spec())
    given = tokenizer.manifest["settings"]["roles"]
    return {
        f"{role}_token_id": tokenizer.token_to_id(token)
        for role, token in sorted(tokenizer.roles.items())
        if role in ("bos", "eos", "pad") and (role in given or token not in old)
    }


def _write_index(old: Path, folder: Path) -> None:
    tensors = [t for path in folder.glob("*.safetensors") for t in read_weights(path).tensors]
    metadata = {"total_size": sum(tensor.size for tensor in tensors)}
    write_json(folder / INDEX, json.loads(old.read_bytes()) | {"metadata": metadata}, indent=2)


def _write_manifest(tokenizer: StoredTokenizer, folder: Path) -> None:
    """The tokenizer's own, for the files that are here."""
    manifest = json.loads(tokenizer.files["manifest.json"].checked().read_bytes())
    del manifest["seal"]
    outputs = digests_in(folder)
    formats = {name: facts for name, facts in manifest["formats"].items() if name in outputs}
    write_sealed(folder / "manifest.json", manifest | {"formats": formats, "outputs": outputs})
