"""What code a stage runs: our files and the libraries, found by following its imports.

Imports inside functions count, and those under `if TYPE_CHECKING:` do not. A string that names a
file beside the module, such as "page.css", brings that file in.
"""

import ast
import json
import os
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import msgspec
import xxhash

from toksmith.libraries import versions_of
from toksmith.store.digests import as_json, from_json
from toksmith.user_cache import cached

_PACKAGE = Path(__file__).parents[1]
# A stage takes only types from these. What they compute reaches its key through its request.
_NOT_FOLLOWED = ("toksmith.stages", "toksmith.runtime", "toksmith.in_process")


class CodeVersion(msgspec.Struct, frozen=True):
    digest: str
    libraries: dict[str, str]


class Code(msgspec.Struct, frozen=True):
    files: list[str]  # Relative to the package.
    libraries: list[str]  # As `import` names them.

    def version(self) -> CodeVersion:
        """As this process finds it. A job asks for itself, since its environment may differ."""
        digests = "".join(f"{name} {_digest_of(name)}" for name in self.files)
        return CodeVersion(xxhash.xxh3_128_hexdigest(digests.encode()), versions_of(self.libraries))


class _Module(msgspec.Struct, frozen=True):
    files: list[str]
    imports: list[str]


@cache
def code_of(*modules: str) -> Code:
    """These modules, with all that they import."""
    graph, reached, libraries = _import_graph(), set(), set()
    pending = list(modules)
    while pending:
        name = pending.pop()
        if name in graph and name not in reached:
            reached.add(name)
            pending += [new for new in graph[name].imports if not new.startswith(_NOT_FOLLOWED)]
        elif (top := name.partition(".")[0]) != "toksmith":
            libraries.add(top)
    files = sorted(file for name in reached for file in graph[name].files)
    return Code(files, sorted(libraries - sys.stdlib_module_names))


def imports_in(node: ast.AST) -> Iterator[str]:
    """`from a import b` gives both a and a.b, since b may be a module."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and node.module:
        yield node.module
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING"):
        yield from (name for child in node.orelse for name in imports_in(child))
    else:
        yield from (name for child in ast.iter_child_nodes(node) for name in imports_in(child))


def strings_in(tree: ast.AST) -> set[str]:
    constants = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
    return {value for value in constants if isinstance(value, str)}


@cache
def _import_graph() -> dict[str, _Module]:
    """It is cached because parsing the package takes longer than all the rest of planning."""
    files = sorted(
        os.path.join(folder, name)[len(str(_PACKAGE)) + 1 :]
        for folder, _, names in os.walk(_PACKAGE)
        if not folder.endswith("__pycache__")
        for name in names
    )
    sources = [name for name in files if name.endswith(".py")]

    def parse() -> bytes:
        return json.dumps(as_json(dict(_parsed(name, set(files)) for name in sources))).encode()

    graph = cached(f"imports {files} {list(map(_digest_of, sources))}", parse)
    return from_json(json.loads(graph), dict[str, _Module])


def _parsed(file: str, all_files: set[str]) -> tuple[str, _Module]:
    tree, path = ast.parse((_PACKAGE / file).read_bytes()), Path(file)
    name = ".".join(["toksmith", *path.with_suffix("").parts]).removesuffix(".__init__")
    beside = {str(path.parent / text) for text in strings_in(tree)} & all_files
    return name, _Module(sorted({file, *beside}), sorted(set(imports_in(tree))))


@cache
def _digest_of(file: str) -> str:
    with open(os.path.join(_PACKAGE, file), "rb", buffering=0) as opened:
        return xxhash.xxh3_128_hexdigest(opened.read())
