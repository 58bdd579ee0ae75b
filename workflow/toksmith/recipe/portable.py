"""A recipe as the jobs get it: plain data, with no name or path that would enter a key."""

import ast
import importlib.machinery
import os
import sys
import tokenize
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from toksmith.errors import ToksmithError
from toksmith.libraries import versions_of
from toksmith.recipe import chat
from toksmith.store.code import imports_in, strings_in
from toksmith.store.digests import digest_file

if TYPE_CHECKING:
    from toksmith.recipe.settings import Recipe

STEP_KINDS = ("pre_tokenizer", "decoder")
# Training never reads these keys, so a change to one only exports again.
_ONLY_FOR_EXPORT = {
    *("roles", "special_position", "template", "trim_offsets", "padding", "max_length"),
    "chat_template",
    *STEP_KINDS,  # A custom pre-tokenizer reaches training through the word counts.
}


class CustomStep(msgspec.Struct, frozen=True):
    """A user's class, with all that its behaviour may depend on."""

    class_name: str
    source: str
    libraries: dict[str, str]  # The installed packages that it imports -> their versions.
    files: dict[str, str]  # The files that a string in its source names -> their digests.


class PortableRecipe(msgspec.Struct, frozen=True):
    settings: dict[str, object]
    steps: dict[str, CustomStep]  # By kind.
    chat_template: str | None = None  # Its source.

    def recipe(self) -> "Recipe":
        from toksmith.recipe.settings import Recipe  # Pydantic is slow to import.

        return Recipe.model_validate(self.settings)

    def for_training(self) -> "PortableRecipe":
        used = {key: value for key, value in self.settings.items() if key not in _ONLY_FOR_EXPORT}
        return PortableRecipe(used, {})


def portable(recipe: "Recipe") -> PortableRecipe:
    """A base and a balancing set reach the key as inputs, so their paths are blanked."""
    settings = recipe.model_dump(
        mode="json", exclude={"dataset", "preset", "vocab_size", "embeddings"}
    )
    steps = {kind: _read_step(kind, settings[kind]) for kind in STEP_KINDS if settings[kind]}
    settings |= {kind: step.class_name for kind, step in steps.items()}
    settings |= {key: "base" for key in ("extend", "shrink", "like") if settings[key]}
    if settings["balance"]:
        settings["balance"]["path"] = "balance"
    template = chat.source_of(recipe.chat_template) if recipe.chat_template else None
    if template and template not in chat.NAMED.values():
        settings["chat_template"] = "chat_template.jinja"
    return PortableRecipe(settings, steps, template)


def step_file(address: str) -> str:
    """`steps.py:Class` and `steps:Class` both give steps.py. It is empty for an unknown module."""
    module = address.rpartition(":")[0]
    if module.endswith(".py"):
        return os.path.expanduser(module)
    path, search = "", [os.getcwd(), *sys.path]
    for part in module.split("."):
        if not (spec := importlib.machinery.PathFinder.find_spec(part, search)):
            return ""
        path, search = spec.origin or "", list(spec.submodule_search_locations or ())
    return path


def _read_step(kind: str, address: str) -> CustomStep:
    """It reads the class's file and runs nothing."""
    module, _, class_name = address.rpartition(":")
    try:
        with tokenize.open(step_file(address)) as file:
            source = file.read()
        tree = ast.parse(source)
    except SyntaxError as error:
        raise ToksmithError(f"{kind}: {module}, line {error.lineno}: {error.msg}.") from None
    except (OSError, ValueError):
        raise ToksmithError(f"{kind}: cannot read {module}; give a Python file.") from None
    files = {}
    for text in sorted(strings_in(tree)):
        with suppress(OSError, ValueError):
            if (path := Path(os.path.expanduser(text))).is_file():
                files[text] = digest_file(path)
    libraries = versions_of({name.partition(".")[0] for name in imports_in(tree)})
    return CustomStep(class_name, source, libraries, files)
