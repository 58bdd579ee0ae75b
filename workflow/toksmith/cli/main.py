"""The `toksmith` command. Commands import what they need as they run, so that it starts quickly."""

import gc
import os
import sys

import click

from toksmith.cli import store_commands, text_commands, workflow_commands
from toksmith.errors import ToksmithError
from toksmith.process import trim_start_up


@click.group(
    commands=[*workflow_commands.COMMANDS, *text_commands.COMMANDS, *store_commands.COMMANDS],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="toksmith")
def toksmith() -> None:
    """Train, evaluate and export tokenizers."""


def main() -> None:
    if sys.getfilesystemencoding() == "ascii":  # Paths, arguments and streams would reject text.
        os.environ["PYTHONUTF8"] = "1"
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    trim_start_up()
    try:
        toksmith()
    except (ToksmithError, OSError, UnicodeError) as error:
        sys.exit(str(error))
    finally:
        gc.freeze()  # Or Python would search every module for cycles before it ends.
