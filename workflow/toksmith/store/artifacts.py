"""Artifacts as the stages pass them on, and the key of a request for one.

Every field of a request enters its key. Of an `Input`, only the digest does, so the key is the same
wherever the input lies:

    Request(size=300, text=StoredFile(digest="ab", ...))   ->   {"size": 300}, {"text": "ab"}
"""

from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from toksmith.errors import ToksmithError
from toksmith.store.code import CodeVersion
from toksmith.store.digests import has_digest
from toksmith.store.store import FORMAT, Origin, Store

Result = TypeVar("Result")


class Input(msgspec.Struct, frozen=True):
    """Something that a build reads. `digest` must cover all of it that can affect the build."""

    digest: str


class StoredFile(Input, frozen=True):
    store: str
    key: str
    name: str

    @property
    def location(self) -> Path:
        return Store(self.store).path(self.key) / self.name

    def checked(self) -> Path:
        """The file's path, once its bytes have been compared with the digest."""
        if not has_digest(self.location, self.digest):
            Store(self.store).set_aside(self.key)
            raise ToksmithError(
                f"{self.location} is damaged and was set aside. Run again to rebuild it."
            )
        return self.location


class Artifact(msgspec.Struct, Generic[Result], frozen=True):
    """An entry of the store, with what its build returned."""

    key: str
    files: dict[str, StoredFile]
    result: Result
    libraries: dict[str, str]


def origin_of(request: msgspec.Struct, stage: str, code: CodeVersion) -> Origin:
    settings: dict[str, object] = {}
    inputs: dict[str, object] = {}
    for name, value in msgspec.structs.asdict(request).items():
        found: list[Input] = []
        keyed = _by_digest(value, found)
        (inputs if found else settings)[name] = keyed
    return Origin(FORMAT, stage, code.digest, code.libraries, settings, inputs)


def _by_digest(value: object, found: list[Input]) -> object:
    """`value` with each input replaced by its digest. The inputs are added to `found`."""
    if isinstance(value, Input):
        found.append(value)
        return value.digest
    if isinstance(value, msgspec.Struct):
        value = msgspec.structs.asdict(value)
    if isinstance(value, dict):
        return {name: _by_digest(item, found) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_by_digest(item, found) for item in value]
    return value
