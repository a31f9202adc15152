"""Options and output that several commands share."""

import ast
import functools
import json
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from metanneal.errors import InputError, MetannealError

Decorator = Callable[[Any], Any]

as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Work on the Dask cluster at this address.")
jobs = click.option(
    "--jobs", type=int, default=-1, metavar="N", help="How many cores to use; by default all."
)


def seed(default: int | None = 0) -> Decorator:
    return click.option(
        "--seed",
        type=click.IntRange(0),
        default=default,
        metavar="N",
        help="The same seed gives the same result.",
    )


def checkpoint(kept: str) -> Decorator:
    return click.option(
        "--checkpoint", type=NEW_FILE, help=f"Keep {kept} here; the same command then resumes."
    )


class _NewFile(click.Path):
    """Refused before the work is done, rather than after."""

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        path = super().convert(value, param, ctx)
        if not Path(str(path)).absolute().parent.is_dir():
            self.fail(f"there is no folder {Path(str(path)).parent}.", param, ctx)
        return path


NEW_FILE = _NewFile(dir_okay=False, path_type=Path)
OLD_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def spare(output: Path | None, *inputs: Any) -> None:
    """Refuse to write over a file that the command reads."""
    if (
        output
        and output.exists()
        and any(each and Path(each).exists() and output.samefile(each) for each in inputs)
    ):
        raise InputError(f"{output} is also an input. Write to another file.")


def listed(context: Any, parameter: Any, values: Iterable[str]) -> tuple[str, ...]:
    return tuple(item.strip() for value in values for item in value.split(",") if item.strip())


def _names(flag: str, help: str) -> Decorator:
    return click.option(flag, multiple=True, callback=listed, metavar="A,B", help=help)


def _together(*decorators: Decorator) -> Decorator:
    return lambda command: functools.reduce(
        lambda wrapped, decorate: decorate(wrapped), decorators[::-1], command
    )


columns = _together(
    click.option("--target", metavar="COLUMN", help="A name, or a position from 0; by default the last."),
    click.option(
        "--task",
        type=click.Choice(["classification", "regression"], case_sensitive=False),
        help="By default the target decides.",
    ),
    _names("--drop", "Columns to leave out."),
    _names("--keep", "Columns to use although they look like identifiers or dates."),
)

_READING = {
    "text": _names("--text", "Columns that hold categories, though they look like numbers."),
    "missing": click.option(
        "--missing", multiple=True, metavar="TEXT", help="One more spelling of a missing value."
    ),
    "header": click.option("--header/--no-header", default=None, help="Whether the first row holds names."),
    "separator": click.option(
        "--separator", metavar="CHARACTER", help="Or comma, semicolon, tab, space or pipe."
    ),
    "decimal": click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    "skip": click.option(
        "--skip", type=click.IntRange(0), metavar="N", help="The number of lines above the table."
    ),
    "encoding": click.option("--encoding", metavar="NAME", help="By default UTF-8, UTF-16 or Windows-1252."),
    "sheet": click.option("--sheet", metavar="NAME", help="Which sheet of a workbook."),
}


def reading(command: Callable[..., Any]) -> Any:
    """Add the options that overrule how a table is read; the command gets them as one `reading`."""

    @functools.wraps(command)
    def gathering(**arguments: Any) -> Any:
        from metanneal.learning.tables import Reading

        given = Reading(**{name: arguments.pop(name) for name in _READING})
        return command(**arguments, reading=given)

    return _together(*_READING.values())(gathering)


def setting(text: str) -> tuple[str, Any]:
    """KEY=VALUE, where the value is a Python literal such as 3 or (20, 10), or else text."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not key or not equals:
        raise InputError(f"--set needs KEY=VALUE, such as steps=10000, not {text!r}.")
    words = {"true": True, "false": False, "none": None, "inf": math.inf}
    try:
        return key, words[value.lower()] if value.lower() in words else ast.literal_eval(
            value.replace("inf", "1e999")
        )
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return key, value


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    if address is None:
        yield
        return
    import joblib

    try:
        from distributed import Client
    except ImportError:
        raise MetannealError("--scheduler needs Dask: pip install 'dask[distributed]'.") from None
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None
    with client, joblib.parallel_config(backend="dask"):
        yield


def say(notes: Iterable[str]) -> None:
    for note in notes:
        click.echo(note, err=True)


def print_json(content: Any) -> None:
    """Strict JSON has no NaN or infinity, so those become null."""
    text = json.dumps(
        content, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value)
    )
    click.echo(json.dumps(json.loads(text, parse_constant=lambda name: None)))
