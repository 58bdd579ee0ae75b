"""verify, why, clean and gc."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from toksmith.cli import options
from toksmith.errors import ToksmithError

if TYPE_CHECKING:
    from toksmith.store.store import Store

_results = click.option(
    "--results", type=options.path, metavar="FOLDER", default="results", show_default=True
)
_store = click.option(
    "--store",
    type=options.path,
    metavar="FOLDER",
    help="By default, the one that the last run used.",
)


def _open(results: Path, given: Path | None) -> "Store":
    from toksmith.runtime.workspace import Workspace
    from toksmith.store.store import Store

    root = given or Path(Workspace.of_results(results).store() or ".toksmith/store")
    if not root.is_dir() and (given or not results.is_dir()):
        raise ToksmithError(
            f"No store is at {root}. Run this where the workflow ran, or give --store."
        )
    return Store(root)


@click.command()
@_results
@_store
def verify(results: Path, store: Path | None) -> None:
    """Hash the results and the store again, and name what is damaged."""
    from toksmith.runtime import verify

    checks = verify.verify(_open(results, store), results)
    with click.progressbar(
        checks, show_pos=True, file=sys.stderr, hidden=not sys.stderr.isatty()
    ) as progress:
        checked = list(progress)
    if damaged := [f"damaged or edited: {path}" for path, whole in checked if not whole]:
        click.echo("\n".join(damaged))
        sys.exit(
            f"{len(damaged)} of {len(checked)} are not as they were written. A run rebuilds the "
            "store's entries, and any result once you have moved or deleted it."
        )
    click.echo(f"All {len(checked)} results and store entries are whole.")


@click.command()
@click.argument("name")
@click.option("--all", "everything", is_flag=True, help="Do not shorten long lists.")
@_results
def why(name: str, everything: bool, results: Path) -> None:
    """Say what last changed a tokenizer or dataset, and trace it back to its source files."""
    from toksmith.runtime.lineage import lineage
    from toksmith.runtime.workspace import Workspace

    for line in lineage(Workspace.of_results(results), name, None if everything else 20):
        click.echo(line.encode(errors="backslashreplace").decode())


@click.command()
@click.argument("config_file", type=options.path, required=False, metavar="[CONFIG.yaml]")
@click.option("--dry-run", "-n", is_flag=True, help="Only list what would be removed.")
@_results
def clean(config_file: Path | None, dry_run: bool, results: Path) -> None:
    """Remove the tokenizers, models, datasets and encodings that the config does not name.

    By default that is the config of the latest run. Their store entries stay until `gc`.
    """
    from toksmith.config.files import settings_in
    from toksmith.config.loading import validate
    from toksmith.runtime.results import Results
    from toksmith.runtime.retention import clean_results

    configured_results, store = None, None
    if config_file:
        config = validate(settings_in(config_file))
        configured_results = config.list_result_names()
        results, store = Path(config.results), Path(config.store)
    cleanup = clean_results(
        Results(results), _open(results, store), configured_results, dry_run=dry_run
    )
    for path in cleanup.removed:
        click.echo(f"{'Would remove' if dry_run else 'Removed'} {path}")
    if cleanup.errors:
        raise ToksmithError("\n".join(cleanup.errors))
    if not cleanup.removed:
        source = config_file or "The latest run's config"
        click.echo(f"{source} names every result in {results}.")


@click.command()
@click.option(
    "--older-than",
    type=options.age,
    metavar="AGE",
    help="Remove what was last used before this, such as 30d.",
)
@click.option(
    "--max-size",
    type=options.size,
    metavar="SIZE",
    help="Remove the least recently used, down to this, such as 50GB.",
)
@click.option("--forget-missing", is_flag=True, help="Take missing results folders for deleted.")
@click.option("--dry-run", "-n", is_flag=True, help="Only list what would go.")
@_results
@_store
def gc(
    results: Path,
    store: Path | None,
    older_than: float | None,
    max_size: int | None,
    forget_missing: bool,
    dry_run: bool,
) -> None:
    """Free space in the store; by default, what was not used for 30 days.

    What a results folder or a running job uses always stays.
    """
    from toksmith.store.gc import collect
    from toksmith.store.pins import pinned

    if older_than is None and max_size is None:
        older_than = options.age("30d")
    opened, freed = _open(results, store), 0
    spared = pinned(opened, forget_missing=forget_missing)
    for garbage in collect(
        opened, spared, older_than=older_than, max_size=max_size, dry_run=dry_run
    ):
        click.echo(f"{garbage.size:>15,}  {garbage.what:9} {garbage.path}")
        freed += garbage.size
    for folder in spared.missing:
        click.echo(f"Kept what {folder} used, as it may have moved. If not, add --forget-missing.")
    click.echo(f"{'Would free' if dry_run else 'Freed'} {freed:,} bytes.")


COMMANDS = [verify, why, clean, gc]
