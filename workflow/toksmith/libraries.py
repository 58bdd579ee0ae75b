"""Which installed distributions provide a module, and at which versions.

versions_of(["yaml", "os", "absent"])   ->   {"pyyaml": "6.0.5"}
"""

import json
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from toksmith.user_cache import cached


def versions_of(modules: Iterable[str]) -> dict[str, str]:
    """`modules` are top-level names, as `import` writes them."""
    found = [pair for module in modules for pair in _installed().get(module, {}).items()]
    return dict(sorted(found))


@cache
def _installed() -> dict[str, dict[str, str]]:
    """Module -> distribution -> version. It is cached because the search takes 0.2 s."""

    def search() -> bytes:
        from importlib import metadata

        providers = metadata.packages_distributions()
        names = {name for names in providers.values() for name in names if name}
        versions = {name: metadata.version(name) for name in names}
        table = {
            module: {name.lower(): versions[name] for name in names if name}
            for module, names in providers.items()
        }
        return json.dumps(table).encode()

    return dict(json.loads(cached(f"libraries {_installations()}", search)))


def _installations() -> list[tuple[str, int]]:
    """Each distribution's folder of metadata, with its time. Any install changes this list."""
    found = []
    for folder in dict.fromkeys(sys.path):
        with suppress(OSError):
            found += sorted(
                (entry.path, entry.stat().st_mtime_ns)
                for entry in os.scandir(folder or ".")
                if entry.name.endswith((".dist-info", ".egg-info"))
            )
    return found
