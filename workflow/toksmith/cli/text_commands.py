"""encode, decode and show."""

import os
import re
import sys
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING

import click

from toksmith.cli import options
from toksmith.cli.corpus_options import (
    corpus_of,
    corpus_options,
    take_corpus_keys,
    with_standard_input,
)
from toksmith.errors import ToksmithError

if TYPE_CHECKING:
    from toksmith.tokenizer.tokenizer import Tokenizer

_tokenizer = click.argument("tokenizer", type=options.path)
_trust = click.option("--trust-code", is_flag=True, help="Run the tokenizer's own Python classes.")
_special = click.option(
    "--allow-special", is_flag=True, help="Read special tokens' text as those tokens."
)


def _load(path: Path, trust_code: bool) -> "Tokenizer":
    from toksmith.tokenizer.tokenizer import load

    return load(path, trust_code=trust_code)


def _standard_input() -> str:
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ToksmithError(
            f"Standard input is not UTF-8 at byte {error.start}. Convert it with iconv."
        ) from None


def _texts(arguments: tuple[str, ...]) -> list[str]:
    return [os.fsencode(argument).decode() for argument in arguments] or [_standard_input()]


@click.command()
@_tokenizer
@click.argument("texts", nargs=-1)
@click.option("--lines", is_flag=True, help="Each line is a text.")
@click.option("--bos", "add_bos", is_flag=True, help="Start each text with the BOS token.")
@click.option("--eos", "add_eos", is_flag=True, help="End each text with the EOS token.")
@click.option(
    "--out",
    type=options.path,
    metavar="PATH",
    help="Read TEXTS as corpus files or folders, and write OUT.ids and OUT.offsets, "
    "or OUT if it ends in .arrow.",
)
@_special
@_trust
@corpus_options(but=("each", "group_by"))
def encode(
    tokenizer: Path,
    texts: tuple[str, ...],
    lines: bool,
    out: Path | None,
    allow_special: bool,
    trust_code: bool,
    add_bos: bool,
    add_eos: bool,
    **others: object,
) -> None:
    """Print the ids of each of TEXTS, or of standard input.

    With --out, TEXTS are files or folders, or - for standard input, and --format and the options
    after it say how to read them.
    """
    loaded, keys = _load(tokenizer, trust_code), take_corpus_keys(others)
    if keys and not out:
        raise click.UsageError(f"--{min(keys).replace('_', '-')} is for files, so it needs --out.")
    if out:
        from toksmith.export.ids.from_files import encode_files
        from toksmith.export.ids.settings import IdSettings
        from toksmith.runtime.display import showing_progress

        if not texts or allow_special:
            raise click.UsageError("--out needs files to read, and does not take --allow-special.")
        keys |= {"format": "lines"} if lines else {}
        settings = IdSettings(add_bos, add_eos)
        with with_standard_input(texts, out.parent) as paths, showing_progress("encode"):
            counts, files, skipped = encode_files(loaded, corpus_of(paths, keys), out, settings)
        made = f"{counts.tokens:,} tokens of {counts.documents:,} documents"
        click.echo(f"{made}: {', '.join(map(str, files))}")
        if counts.lossy_documents:
            click.echo(f"The ids of {counts.lossy_documents:,} do not decode to their text.")
        for line in skipped:
            click.echo(f"Skipped {line}")
        return
    inputs = _texts(() if texts == ("-",) else texts)
    if lines:
        inputs = [
            line
            for text in inputs
            if text
            for line in re.split(r"\r?\n", re.sub(r"\r?\n\Z", "", text))
        ]
    for ids in loaded.batch_encode(inputs, add_bos, add_eos, allow_special=allow_special):
        print(" ".join(map(str, ids)))


@click.command()
@_tokenizer
@click.argument("ids", nargs=-1)
@click.option("--skip-special", is_flag=True, help="Leave out special tokens.")
@_trust
def decode(tokenizer: Path, ids: tuple[str, ...], skip_special: bool, trust_code: bool) -> None:
    """Print the text of IDS, or of each line of ids on standard input."""
    lines = [" ".join(ids)] if ids else _standard_input().splitlines()
    words = [re.findall(r"[^\s,\[\]]+", line) for line in lines]
    for word in (word for row in words for word in row if not word.isdecimal()):
        raise ToksmithError(
            f"{word!r} is not an id. Give whole numbers, separated by spaces or commas."
        )
    rows = [list(map(int, row)) for row in words]
    text = "\n".join(_load(tokenizer, trust_code).batch_decode(rows, skip_special=skip_special))
    # One text goes into a pipe exactly as it is.
    ending = "\n" if len(rows) > 1 or sys.stdout.isatty() else ""
    sys.stdout.buffer.write((text + ending).encode())


@click.command()
@_tokenizer
@click.argument("texts", nargs=-1)
@click.option(
    "--with",
    "others",
    type=options.path,
    metavar="PATH",
    multiple=True,
    help="Another tokenizer to compare; may be repeated.",
)
@_special
@_trust
def show(
    tokenizer: Path,
    texts: tuple[str, ...],
    others: tuple[Path, ...],
    allow_special: bool,
    trust_code: bool,
) -> None:
    """Print the tokens and ids of TEXTS, or of standard input, in colour."""
    from toksmith.tokenizer.display import labels

    tokenizers = {path: _load(path, trust_code) for path in (tokenizer, *others)}
    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR")

    def line(parts: list[str], separator: str) -> str:
        shades = zip(parts, cycle((153, 223, 157, 183)))
        return separator.join(
            click.style(part, fg=16, bg=shade) if coloured else part for part, shade in shades
        )

    for text in _texts(texts):
        for path, loaded in tokenizers.items():
            ids = loaded.encode(text, allow_special=allow_special)
            click.echo(f"{path}: {len(ids)} tokens")
            click.echo("  " + line(labels(loaded, ids), "" if coloured else "|"))
            click.echo("  " + line(list(map(str, ids)), " "))


COMMANDS = [encode, decode, show]
