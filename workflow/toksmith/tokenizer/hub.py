"""Download files from the Hugging Face Hub."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

from huggingface_hub import (
    get_cached_repo_tree,
    hf_hub_download,
    is_offline_mode,
    list_repo_files,
    try_to_load_from_cache,
)
from huggingface_hub.errors import (
    CachedRepoTreeNotFoundError,
    GatedRepoError,
    HfHubHTTPError,
    LocalEntryNotFoundError,
    RemoteEntryNotFoundError,
    RevisionNotFoundError,
)

from toksmith.errors import ToksmithError
from toksmith.tokenizer.locating import (
    MODEL_CONFIG,
    NAMED_TEMPLATE,
    SENTENCEPIECE_NAMES,
    TEMPLATES_FOLDER,
    TRANSFORMERS_FILES,
)
from toksmith.user_cache import cached


class Repository:
    """`org/name` or `org/name@revision`. All its files come from one commit."""

    def __init__(self, address: str) -> None:
        self._name, _, self._revision = address.partition("@")
        self.snapshot: Path | None = None  # The commit's directory in the client's cache.
        self._connection_error: Exception | None = None
        self._not_found_error: Exception | None = None

    def fetch_file(self, file_name: str) -> Path | None:
        """Return the file's path in the client's cache, or None if it is known to be absent."""
        try:
            path = self._download(file_name)
        except Exception as error:  # The client raises the errors of several HTTP libraries.
            raise ToksmithError(self._describe_error(error, file_name)) from None
        if path and not self.snapshot:
            self.snapshot = path.parents[file_name.count("/")]
            self._revision = self.snapshot.name
        return path

    def fetch_tokenizer_files(self) -> dict[str, Path]:
        """Map the name that each file has in the store to its path in the client's cache."""
        paths: dict[str, Path] = {}

        def fetch(file_name: str, stored_name: str | None = None) -> bool:
            if path := self.fetch_file(file_name):
                paths[stored_name or file_name] = path
            return bool(path)

        if not (
            fetch("tokenizer.json")
            or any(fetch(file_name, "tokenizer.model") for file_name in SENTENCEPIECE_NAMES)
            or (fetch("vocab.json") and fetch("merges.txt"))
        ):
            if self._not_found_error and not self.snapshot:
                raise ToksmithError(self._describe_error(self._not_found_error))
            raise ToksmithError(f"{self._name} has no tokenizer files on the Hub. Check the name.")
        for file_name in (*TRANSFORMERS_FILES, MODEL_CONFIG):
            fetch(file_name)
        assert self.snapshot
        cached_templates = self.snapshot.glob(f"{TEMPLATES_FOLDER}/*")
        listing = self._list_files() or [f"{TEMPLATES_FOLDER}/{p.name}" for p in cached_templates]
        for path in map(Path, listing):
            if path.parent == Path(TEMPLATES_FOLDER):
                fetch(str(path), NAMED_TEMPLATE + path.name)
        return paths

    def _download(self, file_name: str) -> Path | None:
        revision = self._revision or None
        if not self._connection_error:  # Each further request would wait for the network again.
            try:
                return Path(hf_hub_download(self._name, file_name, revision=revision))
            except RemoteEntryNotFoundError:
                return None
            except LocalEntryNotFoundError as error:
                if _status_of(error) == 404:  # A mirror may not say that only the file is absent.
                    self._not_found_error = error
                    return None
                if _status_of(error):
                    raise
                self._connection_error = error
        cache_entry = try_to_load_from_cache(self._name, file_name, revision=revision)
        if isinstance(cache_entry, str):
            return Path(cache_entry)
        has_absence_marker = cache_entry is not None
        if has_absence_marker or file_name not in (self._list_files() or [file_name]):
            return None
        raise self._connection_error

    def _list_files(self) -> list[str] | None:
        """List all files of the commit. Return None if neither a cache nor the Hub has the list."""
        revision = self._revision or None
        with suppress(CachedRepoTreeNotFoundError):
            return [file.path for file in get_cached_repo_tree(self._name, revision=revision)]

        def request_listing() -> bytes:
            if self._connection_error:
                raise self._connection_error
            return json.dumps(list_repo_files(self._name, revision=revision)).encode()

        try:  # A branch name is never a key here: it is a commit before any listing is requested.
            return list(json.loads(cached(f"hub {self._name}@{revision}", request_listing)))
        except Exception as error:
            if _status_of(error) in (None, 404):
                return None
            raise ToksmithError(self._describe_error(error)) from None

    def _describe_error(self, error: Exception, file_name: str = "") -> str:
        if error is self._connection_error and self.snapshot:
            hint = "Unset HF_HUB_OFFLINE" if is_offline_mode() else "Check the network"
            return (
                f"{file_name} of {self._name} is not in the Hub's cache here, and the Hub cannot "
                f"be asked whether it exists. {hint}, or pass the path of a complete copy."
            )
        return _cause_and_remedy(self._name, self._revision, error)


def resolve_commit(address: str) -> str:
    """Return the commit that `org/name[@revision]` refers to now."""
    repository = Repository(address)
    repository.fetch_tokenizer_files()
    assert repository.snapshot
    return repository.snapshot.name


def download(address: str, folder: Path) -> str:
    """Copy a tokenizer's files to `folder`, and return the commit that they came from."""
    repository = Repository(address)
    for name, path in repository.fetch_tokenizer_files().items():
        shutil.copyfile(path, folder / name)
    assert repository.snapshot
    return repository.snapshot.name


def _answer_behind(error: BaseException) -> BaseException:
    """The client may wrap the Hub's answer in an error about its own cache."""
    cause = error.__cause__
    is_wrapped = isinstance(cause, HfHubHTTPError) and not isinstance(error, HfHubHTTPError)
    return cause if cause and is_wrapped else error


def _status_of(error: BaseException) -> int | None:
    answer = _answer_behind(error)
    return answer.response.status_code if isinstance(answer, HfHubHTTPError) else None


def _cause_and_remedy(name: str, revision: str, failure: BaseException) -> str:
    error, status = _answer_behind(failure), _status_of(failure)
    if isinstance(error, GatedRepoError) or status == 403:
        return (
            f"{name} is gated or private. Ask for access on its Hub page, and then set HF_TOKEN or "
            "run `hf auth login`."
        )
    if isinstance(error, RevisionNotFoundError):
        return f"{name} has no revision {revision}. After the @, give a branch, a tag or a commit."
    if status in (401, 404):
        at = f" with the revision {revision}" if revision else ""
        return (
            f"{name} is no local path, and the Hub has no such repository{at}. Check the name; for "
            "a private one, set HF_TOKEN."
        )
    if isinstance(error, LocalEntryNotFoundError):
        remedy = "Unset HF_HUB_OFFLINE" if is_offline_mode() else "Check the network"
        return (
            f"{name} is no local path and is not in the Hub's cache here, and the Hub did not give "
            f"it. {remedy}, or give the path of a copy."
        )
    cause = str(error).strip().partition("\n")[0]
    return f"{name} is no local path, and the Hub did not give it ({cause}). Check the name."
