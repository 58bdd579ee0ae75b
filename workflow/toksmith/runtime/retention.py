"""The store entries that each result keeps pinned, and the removal of results on request.

A result pins every entry that the run which produced it used, until a successor replaces it or
`toksmith clean` removes it. The state is .toksmith/retention.json in the results directory.
"""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import msgspec

from toksmith.errors import ToksmithError
from toksmith.runtime.results import Results, is_named_result
from toksmith.store.digests import digest_json, read_json_if_whole, write_json
from toksmith.store.ownership import require_ours
from toksmith.store.pins import Pin
from toksmith.store.store import Store

LATEST_RUN = "latest run"  # The owner of the entries that no finished result depends on yet.


class Retention(msgspec.Struct):
    is_demo: bool = False  # Whether only the demo has written to this results directory.
    configured_results: list[str] = []  # The results that the latest run's config names.
    key_sets: dict[str, list[str]] = {}  # Digest -> store keys. Results of one run share a set.
    owners: dict[str, str] = {}  # Result name, or LATEST_RUN -> digest of its key set.

    def set_keys(self, owners: Collection[str], keys: Collection[str]) -> None:
        digest = digest_json(sorted_keys := sorted(keys))
        self.key_sets[digest] = sorted_keys
        self.owners |= dict.fromkeys(owners, digest)

    def collect_keys(self) -> set[str]:
        return {key for keys in self.key_sets.values() for key in keys}

    def save(self, results: Results) -> set[str]:
        """Drop the owners that no longer exist, write the state, and return the keys to pin."""
        existing = {*results.list_result_names(), LATEST_RUN}
        self.owners = {name: digest for name, digest in self.owners.items() if name in existing}
        self.key_sets = {digest: self.key_sets[digest] for digest in self.owners.values()}
        write_json(_get_state_path(results), self)
        return self.collect_keys()


def read_retention(results: Results) -> Retention | None:
    """Return None for a new results directory, or one that release 0.1.0 or 0.2.0 wrote."""
    return read_json_if_whole(_get_state_path(results), Retention)


def _get_state_path(results: Results) -> Path:
    return results.hidden / "retention.json"


class Cleanup(NamedTuple):
    removed: list[Path]
    errors: list[str]  # One for each result that stays because a file of it was edited.


def clean_results(
    results: Results, store: Store, configured_results: Collection[str] | None, *, dry_run: bool
) -> Cleanup:
    """Remove the results outside `configured_results`, which default to the latest run's."""
    if not (retention := read_retention(results)):
        raise ToksmithError(
            f"{results.folder} has no record of a run of this release. Run the workflow first, or "
            "pass --results."
        )
    if configured_results is None:
        configured_results = retention.configured_results
    cleanup = Cleanup([], [])
    with results.acquire_lock():
        written = results.written()
        for name in filter(is_named_result, results.list_result_names()):
            if name in configured_results:
                continue
            file_names = [file for file in written if file.startswith(f"{name}/")]
            try:
                require_ours(results.folder, file_names, written)
            except ToksmithError as error:
                cleanup.errors.append(str(error))
                continue
            cleanup.removed.append(results.folder / name)
            if not dry_run:
                results.remove_files(file_names)
        if cleanup.removed and not dry_run:
            results.compact_ledger({})
            pin = Pin(store, results.folder)
            pinned_keys = retention.save(results)
            pin.close(pin.keys if pin.follows_killed_run else pinned_keys)
    return cleanup
