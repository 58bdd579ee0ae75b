"""A user's own pre-tokenizer or decoder: one source file that travels with the tokenizer."""

import json
import os
import site
import sys
import sysconfig
import types
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import tokenizers

from toksmith.errors import ToksmithError

if TYPE_CHECKING:
    from toksmith.recipe.portable import CustomStep

Returned = TypeVar("Returned")
LoadedStep = Any  # A pre-tokenizer or decoder of `tokenizers`.
GUARD = "Custom, for toksmith.load(..., trust_code=True)"
_SYSTEM_FOLDERS = ("/dev", "/etc", "/proc", "/sys", "/usr/lib", "/usr/share")


def file_name(kind: str) -> str:
    return f"custom_{kind}.py"


def guarded(source: str) -> str:
    """A tokenizer.json that other libraries refuse, since they would give other ids."""
    spec = json.loads(source)
    spec["pre_tokenizer"] = {"type": GUARD, "then": spec["pre_tokenizer"]}
    return json.dumps(spec, indent=2, ensure_ascii=False)


def load_step(kind: str, class_name: str, source: str) -> LoadedStep:
    """It runs the source. The component's failures name the class."""
    module = types.ModuleType(f"toksmith._custom_{kind}")
    sys.modules[module.__name__] = module  # dataclasses and pickle look a class's module up there.

    def attempt(action: Callable[[], Returned]) -> Returned:
        try:
            return action()
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            _failures.append(ToksmithError(f"The custom {kind} {class_name} raised {cause}"))
            del _failures[:-1]
            raise _failures[-1] from error

    attempt(lambda: exec(compile(source, file_name(kind), "exec"), vars(module)))
    instance = attempt(lambda: getattr(module, class_name)())

    def decode_chain(tokens: list[str]) -> list[str]:
        if hasattr(instance, "decode_chain"):
            return list(instance.decode_chain(tokens))
        return [instance.decode(tokens)]

    adapter = types.SimpleNamespace(
        pre_tokenize=lambda text: attempt(lambda: instance.pre_tokenize(text)),
        decode_chain=lambda tokens: attempt(lambda: decode_chain(tokens)),
    )
    if kind == "decoder":
        return tokenizers.decoders.Decoder.custom(adapter)
    return tokenizers.pre_tokenizers.PreTokenizer.custom(adapter)


@contextmanager
def tracked(steps: Mapping[str, "CustomStep"]) -> Iterator[dict[str, LoadedStep]]:
    """Load the steps for a build, and refuse one that reads a file which its key does not cover.

    Otherwise a change to that file would leave the old tokenizer in the store.
    """
    watch = _Watch(
        {os.path.realpath(os.path.expanduser(f)) for s in steps.values() for f in s.files}
    )
    if steps:
        _listen_for_opened_files()
    _watches.append(watch)
    try:
        yield {kind: load_step(kind, step.class_name, step.source) for kind, step in steps.items()}
    except Exception as error:  # `tokenizers` turns a step's error into a plain Exception.
        raise next((ours for ours in _failures if str(ours) in str(error)), error) from None
    finally:
        _watches.remove(watch)
    for path in sorted(watch.untracked):
        remedy = (
            "Put that code into the step's own file, or install it as a package (not editable)"
            if path.endswith((".py", ".pyc"))
            else "Write its whole path as one string in the step's file"
        )
        raise ToksmithError(
            f"A custom step reads {path}, and a change to that file would go unnoticed. {remedy}."
        )


class _Watch:
    def __init__(self, allowed: set[str]) -> None:
        self.allowed = allowed
        self.untracked: set[str] = set()


_watches: list[_Watch] = []
_failures: list[ToksmithError] = []  # The latest, if there is any.


@cache
def _listen_for_opened_files() -> None:
    paths = sysconfig.get_paths()
    installs = [paths["stdlib"], paths["platstdlib"], *site.getsitepackages(), *_SYSTEM_FOLDERS]
    installs += [site.getusersitepackages(), str(Path(__file__).parents[1])]
    installed = tuple(os.path.join(os.path.realpath(folder), "") for folder in installs)

    def listen(event: str, arguments: tuple[Any, ...]) -> None:
        if not _watches or event not in ("open", "sqlite3.connect") or type(arguments[0]) is int:
            return
        callers, frame = [], sys._getframe(1)
        while frame.f_back and not frame.f_code.co_filename.startswith("custom_"):
            callers.append(frame.f_code.co_filename)
            frame = frame.f_back
        path = os.path.realpath(os.fsdecode(arguments[0]))
        if not frame.f_back or path.startswith(installed) or not os.path.isfile(path):
            return
        # An installed package may keep data of its own elsewhere, such as a downloaded model.
        by_a_package = any("-packages" in caller for caller in callers)
        if not by_a_package or path.startswith(os.path.join(os.getcwd(), "")):
            for watch in _watches:
                watch.untracked |= {path} - watch.allowed

    sys.addaudithook(listen)
