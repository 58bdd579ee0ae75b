"""A tokenizer's identity: plain data that a checkpoint or a dataset keeps, to know it again."""

import hashlib
import json
from collections.abc import Mapping
from typing import TypedDict

from toksmith.errors import ToksmithError
from toksmith.tokenizer.custom_steps import file_name
from toksmith.tokenizer.locating import Files

IDENTITY_FORMAT = 1


class Identity(TypedDict):
    type: str
    format_version: int
    vocab_size: int
    fingerprint: str


def fingerprint(
    canonical: bytes, roles: Mapping[str, str], custom: Mapping[str, str], files: Files
) -> str:
    """Of all that decides ids: the engine's model, the roles, and any custom pre-tokenizer."""
    class_name = custom.get("pre_tokenizer")
    code = files[file_name("pre_tokenizer")].decode() if class_name else None
    others = json.dumps([roles, class_name, code], sort_keys=True).encode()
    return hashlib.sha256(canonical + others).hexdigest()


def require_known_format(identity: Mapping[str, object]) -> None:
    if (version := identity.get("format_version", IDENTITY_FORMAT)) != IDENTITY_FORMAT:
        raise ToksmithError(
            f"The identity has the unknown format version {version}. Upgrade Toksmith."
        )
