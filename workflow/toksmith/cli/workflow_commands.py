"""inspect, init, run, train and presets."""

import sys
import tempfile
from pathlib import Path

import click

from toksmith.cli import options
from toksmith.cli.corpus_options import (
    corpus_of,
    corpus_options,
    take_corpus_keys,
    with_standard_input,
)
from toksmith.driver import launch
from toksmith.errors import ToksmithError


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH_OR_CONFIG...")
@corpus_options()
def inspect(paths: tuple[str, ...], **others: object) -> None:
    """Show what would be read of corpora, or of those in a config. It reads only their start."""
    from toksmith.config.files import settings_in
    from toksmith.config.loading import validate
    from toksmith.config.starter import named_corpora
    from toksmith.corpus import inspection
    from toksmith.corpus.listing.walk import OwnFiles
    from toksmith.report.corpora import inspection_lines

    keys, problems = take_corpus_keys(others), list[str]()
    with with_standard_input(paths, Path(tempfile.gettempdir())) as given:
        if not keys and len(given) == 1 and given[0].lower().endswith((".yaml", ".yml")):
            config = validate(settings_in(options.path(given[0])))
            corpora, specials = config.corpora | config.evaluation.texts, config.special_tokens
            own = OwnFiles(config.store, config.results)
        else:
            corpora = {name: corpus_of([path], keys) for name, path in named_corpora(given).items()}
            specials, own = [], OwnFiles()
        for name, corpus in corpora.items():
            found = inspection.inspect(name, corpus, own)
            click.echo("\n".join(inspection_lines(found, specials)))
            problems += filter(None, [found.problem])
    if problems:
        raise ToksmithError("\n".join(["", *problems]))


@click.command()
@click.argument("folders", nargs=-1, required=True)
@click.option(
    "--out", type=options.path, metavar="PATH", default="config/config.yaml", show_default=True
)
@click.option("--vocab-size", type=click.IntRange(258), default=32768, show_default=True)
@corpus_options()
def init(folders: tuple[str, ...], out: Path, vocab_size: int, **others: object) -> None:
    """Write a commented config for FOLDERS, with the keys that a look at them finds."""
    from toksmith.config.starter import write_starter

    for problem in write_starter(out, folders, take_corpus_keys(others), vocab_size):
        click.echo(f"Before you run it: {problem}")
    click.echo(f"Wrote {out}. Its first line says how to run it.")


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument(
    "arguments", nargs=-1, type=click.UNPROCESSED, metavar="[CONFIG.yaml] [SNAKEMAKE OPTIONS]..."
)
def run(arguments: tuple[str, ...]) -> None:
    """Run the workflow in this folder.

    With no config it reads config/config.yaml, or else runs the demo.
    """
    launch.run(arguments)


@click.command()
@click.argument("corpora", nargs=-1, required=True, metavar="CORPUS...")
@click.option(
    "--out",
    type=options.path,
    metavar="PATH",
    required=True,
    help="The folder for the tokenizer's files.",
)
@click.option("--vocab-size", type=int, help="Counts every id.")
@click.option("--preset", help="See `toksmith presets`.")
@click.option("--backend", help="native, huggingface or sentencepiece.")
@click.option("--model", help="bpe, unigram, wordpiece, wordlevel, char or superbpe.")
@click.option("--pattern", help="gpt2, llama3, qwen2, o200k and others.")
@click.option("--special-token", "special_tokens", multiple=True, help="May be repeated.")
@click.option("--proportion", type=float, default=1.0, help="The share of each corpus to take.")
@click.option("--store", default=".toksmith/store", show_default=True)
@click.option("--cores", default="all", show_default=True)
@corpus_options()
def train(
    corpora: tuple[str, ...], out: Path, proportion: float, store: str, cores: str, **keys: object
) -> None:
    """Train one tokenizer, with no config. A CORPUS may be - for standard input."""
    from toksmith.config.starter import named_corpora

    reading = take_corpus_keys(keys)
    recipe = {key: value for key, value in keys.items() if value not in (None, ())}
    with with_standard_input(corpora, Path(".toksmith")) as paths:
        named = {name: {"path": path, **reading} for name, path in named_corpora(paths).items()}
        status = launch.train(named, recipe, out, proportion=proportion, store=store, cores=cores)
    if status:
        sys.exit(status)
    click.echo(f"Saved to:   {out}")


@click.command()
@click.argument("name", required=False)
def presets(name: str | None) -> None:
    """List the presets, or print the settings of one."""
    import yaml

    from toksmith.config.presets import preset_named
    from toksmith.config.presets import presets as table

    if name:
        click.echo(yaml.safe_dump(preset_named(name), sort_keys=False), nl=False)
    else:
        click.echo("\n".join(f"{name:21}{preset['about']}" for name, preset in table().items()))


COMMANDS = [inspect, init, run, train, presets]
