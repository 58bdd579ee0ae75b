"""The commit that each Hub name first resolved to, kept outside the store and its cache keys.

It is written to both the results directory and the working directory, so that it survives the
deletion of either. Later runs then need no network, and an upgrade does not move a base to another
commit.
"""

from collections.abc import Callable
from pathlib import Path

from toksmith.errors import ToksmithError
from toksmith.runtime.plan import file_safe
from toksmith.runtime.retention import read_retention
from toksmith.runtime.runner import Runner
from toksmith.store.digests import read_json_if_whole, write_json


def get_commit(address: str, runner: Runner, resolve: Callable[[str], str]) -> str:
    """Return the commit of `org/name[@revision]`. Call `resolve` only if none is recorded."""
    file_name = f"{file_safe(address)}.json"
    paths = [Path(root, ".toksmith/hub", file_name) for root in (runner.results.folder, ".")]
    store_path = runner.store.folder("hub") / file_name
    commit = next(filter(None, (read_json_if_whole(path, str) for path in paths)), None)
    try:
        commit = commit or _find_in_pinned_entries(address, runner) or resolve(address)
    except ToksmithError:  # Without the Hub, a new project uses the commit that the store has.
        if not (commit := read_json_if_whole(store_path, str)):
            raise
    for path in paths:
        if not read_json_if_whole(path, str):  # Another results directory may have another commit.
            write_json(path, commit)
        runner.track_file(path)
    write_json(store_path, commit)
    store_path.chmod(0o644)  # The other users of a shared store read it.
    return commit


def _find_in_pinned_entries(address: str, runner: Runner) -> str | None:
    """Releases 0.1.0 and 0.2.0 recorded the commit only in the store entry of `fetch`."""
    retention = read_retention(runner.results)
    for key in sorted(retention.collect_keys() if retention else ()):
        entry = runner.store.entry(key)
        if entry and entry.stage == "fetch":
            match entry.settings, entry.facts:
                case {"hub": source}, {"revision": str(commit)} if source == address:
                    return commit
    return None
