"""`toksmith verify`: hash the results and the store again."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from toksmith.runtime.upgrade import every_file_written
from toksmith.store.ownership import ANY_CONTENT, is_ours, written_by_manifest
from toksmith.store.store import Store


class Checked(NamedTuple):
    path: Path
    whole: bool


def verify(store: Store, results: Path) -> Iterator[Checked]:
    yield from _results(results)
    for key in store.all_keys():
        damaged = store.damaged_files(key)
        yield from (Checked(store.path(key) / name, False) for name in damaged)
        if not damaged:
            yield Checked(store.path(key), True)


def _results(results: Path) -> Iterator[Checked]:
    written = dict(every_file_written(results))
    for manifest in results.glob("tokenizers/*/manifest.json"):  # These need no ledger.
        vouched = written_by_manifest(manifest) or {manifest.name: ()}
        for name, known in vouched.items():
            written.setdefault(f"tokenizers/{manifest.parent.name}/{name}", known)
    for name in sorted(written):
        if ANY_CONTENT not in written[name]:
            path = results / name
            yield Checked(path, path.exists() and is_ours(results, name, written, thorough=True))
