"""Find a tokenizer's files at a path, and write them to a folder."""

import os
from pathlib import Path

from toksmith.errors import ToksmithError

Files = dict[str, bytes]  # By their usual names.
SENTENCEPIECE_NAMES = ("tokenizer.model", "spiece.model", "sentencepiece.bpe.model")
TRANSFORMERS_FILES = (
    *("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"),
    "chat_template.jinja",
)
OLD_IDS = "old_ids.json"
# Only a base is read with these: its model's config, and its further chat templates by name.
MODEL_CONFIG, TEMPLATES_FOLDER = "config.json", "additional_chat_templates"
NAMED_TEMPLATE = f"{TEMPLATES_FOLDER}."  # In the store, a tokenizer has no sub-folders.
_BESIDE = (
    *TRANSFORMERS_FILES,
    OLD_IDS,
    "manifest.json",
    "custom_pre_tokenizer.py",
    "custom_decoder.py",
)
_MODELS = ("tokenizer.json", "vocab.json", "merges.txt")
FOLDER_FILES = sorted(
    {*_MODELS, *_BESIDE, "tokenizer.model", "tokenizer.tiktoken", "tokenizer.gguf"}
)


def locate(path: Path, merges: Path | None = None) -> dict[str, Path]:
    """The files of the tokenizer at a path, by their usual names."""
    if not path.exists():
        raise ToksmithError(f"{path} does not exist. Give a tokenizer's folder or file.")
    folder = path if path.is_dir() else path.parent
    if path.is_dir():
        found = {name: path / name for name in FOLDER_FILES}
        if models := [path / name for name in SENTENCEPIECE_NAMES if (path / name).exists()]:
            found["tokenizer.model"] = models[0]
    elif merges or path.name.endswith(("vocab.json", "merges.txt")):
        stem = path.name.removesuffix("vocab.json").removesuffix("merges.txt")
        vocab = path if merges else folder / f"{stem}vocab.json"
        found = {"vocab.json": vocab, "merges.txt": merges or folder / f"{stem}merges.txt"}
    else:
        found = {"tokenizer.json" if path.suffix.lower() == ".json" else "tokenizer.model": path}
    if path.name in (*_MODELS, *SENTENCEPIECE_NAMES):
        found |= {name: folder / name for name in _BESIDE}
    return {name: file for name, file in found.items() if file.is_file()}


def locate_base(path: Path) -> dict[str, Path]:
    found = locate(path)
    if found and (path.is_dir() or path.name in _MODELS):
        folder = path if path.is_dir() else path.parent
        found |= {file.name: file for file in folder.glob(MODEL_CONFIG)}
        found |= {NAMED_TEMPLATE + f.name: f for f in folder.glob(f"{TEMPLATES_FOLDER}/*.jinja")}
    return found


def read_files(path: Path, merges: Path | None = None) -> Files:
    return {name: file.read_bytes() for name, file in locate(path, merges).items()}


def write_files(files: Files, folder: Path, *, replace_ours: bool) -> None:
    """The folder may hold no other tokenizer; with `replace_ours`, an unedited one of ours."""
    from toksmith.store.ownership import install, staging, written_by_manifest

    if folder.is_file():
        raise ToksmithError(f"{folder} is a file. Give a folder.")
    written = written_by_manifest(folder / "manifest.json") if replace_ours else {}
    with staging(folder) as staged:
        for name, content in files.items():
            (staged / name).write_bytes(content)
        install(staged, folder, written, obsolete=tokenizer_files_in(folder))


def tokenizer_files_in(folder: Path) -> list[str]:
    names = {*FOLDER_FILES, *SENTENCEPIECE_NAMES}
    return sorted(name for name in names if os.path.lexists(folder / name))
