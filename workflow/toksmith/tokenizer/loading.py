"""Choose the engine that a tokenizer's files call for, and read our manifest among them."""

import json
from codecs import BOM_UTF8
from typing import Any

import xxhash

from toksmith.errors import ToksmithError
from toksmith.tokenizer.custom_steps import GUARD, file_name, load_step
from toksmith.tokenizer.engines.engine import Engine
from toksmith.tokenizer.engines.json import JsonEngine
from toksmith.tokenizer.locating import TRANSFORMERS_FILES, Files
from toksmith.tokenizer.transformers_files import amended, config_in

# Version 2 is only for a folder with a custom pre-tokenizer, whose tokenizer.json has the `GUARD`.
FOLDER_FORMATS = (1, 2)
_VOUCHED_FOR = ("tokenizer.json", *TRANSFORMERS_FILES)


def manifest_in(files: Files) -> dict[str, Any]:
    """Empty unless the folder is one of ours. If it was saved over, only custom steps remain."""
    manifest = json.loads(files.get("manifest.json", "{}"))
    if not isinstance(manifest, dict) or manifest.get("made_by") != "toksmith":
        return {}
    if manifest.get("format") not in FOLDER_FORMATS:
        raise ToksmithError(
            f"manifest.json has format version {manifest.get('format')}, and this Toksmith reads "
            f"up to {FOLDER_FORMATS[-1]}. Upgrade Toksmith."
        )
    digests = {
        name: xxhash.xxh3_128_hexdigest(files[name]) for name in _VOUCHED_FOR if name in files
    }
    if digests.items() <= manifest["outputs"].items():
        return manifest
    return {"custom": manifest["custom"]} if manifest["custom"] else {}


def engine_for(files: Files, manifest: dict[str, Any], *, trust_code: bool) -> Engine:
    classes: dict[str, str] = manifest.get("custom", {})
    if classes and not trust_code:
        raise ToksmithError(
            f"This tokenizer runs its own Python code ({', '.join(map(file_name, classes))}). If "
            "you trust it, pass trust_code=True, or --trust-code on the command line."
        )
    steps = {k: load_step(k, name, files[file_name(k)].decode()) for k, name in classes.items()}
    if "tokenizer.json" in files:
        source = _unguarded(files["tokenizer.json"].removeprefix(BOM_UTF8), classes)
        if b'"added_tokens"' not in source and b'"special_tokens"' in source:
            from toksmith.tokenizer.engines.tokengeex import TokenGeeXEngine

            return TokenGeeXEngine(source.decode())
    elif "tokenizer.model" in files:
        from toksmith.tokenizer.engines.sentencepiece import SentencePieceEngine

        return SentencePieceEngine(files["tokenizer.model"])
    elif {"vocab.json", "merges.txt"} <= files.keys():
        from toksmith.tokenizer.engines.vocab_pair import spec_from_pair

        source = json.dumps(spec_from_pair(files["vocab.json"], files["merges.txt"])).encode()
    else:
        raise ToksmithError(
            "it has no tokenizer.json, SentencePiece model, or vocab.json with merges.txt"
        )
    engine = JsonEngine(source, steps)
    if "roles" in manifest or not files.keys() & TRANSFORMERS_FILES:
        return engine
    spec = amended(engine.spec, config_in(files), from_pair="tokenizer.json" not in files)
    return JsonEngine.of_spec(spec, steps) if spec else engine


def _unguarded(source: bytes, classes: dict[str, str]) -> bytes:
    if not source or source.isspace():
        raise ToksmithError("its tokenizer.json is empty. Copy or download it again")
    if f'"type": "{GUARD}"'.encode() not in source:
        return source
    if "pre_tokenizer" not in classes:
        raise ToksmithError("it needs its custom pre-tokenizer. Give its whole folder")
    spec = json.loads(source)
    return json.dumps(spec | {"pre_tokenizer": spec["pre_tokenizer"]["then"]}).encode()
