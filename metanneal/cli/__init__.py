"""The command line: one thin module for each command, which imports nothing heavy until it runs."""

import importlib
import io
import sys
import warnings
from collections.abc import Sequence
from typing import Any

import click

from metanneal.errors import MetannealError

COMMANDS = (
    "compare",
    "fit",
    "predict",
    "explain",
    "export",
    "solve",
    "study",
    "plugins",
    "reproduce",
    "warm",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return (
            getattr(importlib.import_module(f"{__name__}.{cmd_name}"), cmd_name)
            if cmd_name in COMMANDS
            else None
        )


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="metanneal")
def metanneal() -> None:
    """Simulated annealing at compiled speed, and neural networks trained by it.

    Start with: metanneal compare digits --max-bytes 64 --models compact,pruned_tree --folds 3
    """


def _show_warning(message: Any, *where: Any, **more: Any) -> None:
    from metanneal.cli.options import print_notes

    print_notes([f"Warning: {message}"])


def run(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            return metanneal.main(arguments, prog_name="metanneal", standalone_mode=False) or 0
    except click.ClickException as error:
        error.show()
        return 2
    except MetannealError as error:
        click.echo(f"Error: {error}", err=True)
        return 2
    except MemoryError:
        click.echo(
            "Error: There is not enough memory. Use fewer rows, a smaller model or fewer --jobs.", err=True
        )
        return 2
    except (click.Abort, KeyboardInterrupt):
        click.echo("Interrupted.", err=True)
        return 130


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Its encoding may lack the letters of a label.
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(run())
