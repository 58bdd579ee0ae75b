"""A corpus's keys as the options of a command, and `-` for standard input."""

import re
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from toksmith.errors import ToksmithError

if TYPE_CHECKING:
    from toksmith.corpus.settings import Corpus

Command = TypeVar("Command", bound=Callable[..., object])
Keys = dict[str, object]
_TEST = re.compile(r"\s*(.+?)\s*(==|!=|<=|>=|=|<|>|\bnot in\b|\bin\b)\s*(.+?)\s*")


def _unescaped(text: str) -> str:
    return text.replace("\\n", "\n").replace("\\t", "\t")


def _test(text: str) -> list[object]:
    """`score >= 2` gives ["score", ">=", 2]."""
    import yaml

    if not (found := _TEST.fullmatch(text)):
        raise ValueError("write it like 'score >= 2' or 'language in [en, de]'")
    try:
        return [found[1], found[2], yaml.safe_load(found[3])]
    except yaml.YAMLError:
        raise ValueError(f"cannot read the value {found[3]}; put it in quotes") from None


_OPTIONS = {
    "format": click.option("--format", help="Where the extension does not tell, such as `lines`."),
    "field": click.option("--field", multiple=True, help="The text column; may be repeated."),
    "split": click.option("--split", multiple=True, help="Of a dataset; by default `train`."),
    "subset": click.option("--subset", multiple=True, help="Of a Hub download, such as `en`."),
    "where": click.option(
        "--where", type=_test, multiple=True, metavar="TEST", help="Such as 'score >= 2'."
    ),
    "separator": click.option(
        "--separator", type=_unescaped, metavar="TEXT", help="Between documents, such as '\\n\\n'."
    ),
    "header": click.option("--header", type=bool, help="`false` if a table's first row is data."),
    "quoting": click.option("--quoting", type=bool, help="`false` if quotes are ordinary."),
    "delimiter": click.option("--delimiter", type=_unescaped, metavar="TEXT", help="Of a table."),
    "encoding": click.option("--encoding", help="Such as cp1252."),
    "include": click.option("--include", multiple=True, metavar="GLOB", help="Read only these."),
    "exclude": click.option("--exclude", multiple=True, metavar="GLOB", help="Leave these out."),
    "limit": click.option("--limit", type=int, help="With `--format list`: how many paths."),
    "on_error": click.option("--on-error", help="`skip` counts bad records and goes on."),
    "group_by": click.option("--group-by", help="Make a corpus of each value of this column."),
    "each": click.option("--each", is_flag=True, default=None, help="Make a corpus of each child."),
}


def corpus_options(*, but: Sequence[str] = ()) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for name in reversed(_OPTIONS):
            command = command if name in but else _OPTIONS[name](command)
        return command

    return decorate


def take_corpus_keys(given: Keys) -> Keys:
    """Remove them from a command's arguments. Those that were given are as a config has them."""
    taken = {name: given.pop(name, None) for name in _OPTIONS}
    keys = {name: value for name, value in taken.items() if value not in (None, ())}
    return {
        name: list(value) if isinstance(value, tuple) else value for name, value in keys.items()
    }


def corpus_of(paths: Sequence[str], keys: Keys) -> "Corpus":
    from toksmith.config.loading import validated
    from toksmith.corpus.settings import Corpus

    return validated(Corpus, {"path": list(paths), **keys})


@contextmanager
def with_standard_input(paths: Sequence[str], folder: Path) -> Iterator[list[str]]:
    """Readers pass over a file more than once, so `-` is saved in `folder` for the time."""
    if "-" not in paths:
        yield list(paths)
        return
    if sys.stdin.isatty():
        raise ToksmithError("`-` stands for standard input, and nothing is piped in.")
    from toksmith.store.ownership import staging

    with staging(folder) as scratch:
        with open(saved := scratch / "stdin", "wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
        yield [str(saved) if path == "-" else path for path in paths]
