"""Options and output that several commands share."""

import ast
import functools
import json
import math
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from metanneal.errors import InputError, MetannealError
from metanneal.registry import use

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
        "--checkpoint", type=OUTPUT_FILE, help=f"Keep {kept} here; the same command then resumes."
    )


class _OutputPath(click.Path):
    """A path whose folder must exist, so that a mistake is reported before the work and not after it."""

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        path = super().convert(value, param, ctx)
        if not Path(str(path)).absolute().parent.is_dir():
            self.fail(f"there is no folder {Path(str(path)).parent}. Create it first.", param, ctx)
        return path


OUTPUT_FILE = _OutputPath(dir_okay=False, path_type=Path)
INPUT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def check_not_an_input(output: Path | None, *inputs: Any) -> None:
    """Refuse to write over a file that the command reads."""
    if output and any(each and _is_same_file(output, Path(each)) for each in inputs):
        raise InputError(f"{output} is also an input. Write to another file.")


def _is_same_file(one: Path, other: Path) -> bool:
    return (
        one.samefile(other)
        if one.exists() and other.exists()
        else os.path.realpath(one) == os.path.realpath(other)
    )


def split_commas(context: Any, parameter: Any, values: Iterable[str]) -> tuple[str, ...]:
    return tuple(item.strip() for value in values for item in value.split(",") if item.strip())


def _list_option(flag: str, help: str) -> Decorator:
    return click.option(flag, multiple=True, callback=split_commas, metavar="A,B", help=help)


def _combine(*decorators: Decorator) -> Decorator:
    return lambda command: functools.reduce(
        lambda wrapped, decorate: decorate(wrapped), decorators[::-1], command
    )


columns = _combine(
    click.option("--target", metavar="COLUMN", help="A name, or a position from 0; by default the last."),
    click.option(
        "--task",
        type=click.Choice(["classification", "regression"], case_sensitive=False),
        help="By default the target decides.",
    ),
    _list_option("--drop", "Columns to leave out."),
    _list_option(
        "--keep",
        "Columns to use as they are, though they look like identifiers, dates or subjects, or hold markers.",
    ),
    click.option("--group", metavar="COLUMN", help="Score on new subjects: each value's rows stay together."),
    click.option("--time", metavar="COLUMN", help="Score on later rows: each fold trains on earlier ones."),
    click.option(
        "--independent", is_flag=True, help="Shuffle the rows, and look for no subjects, log or copies."
    ),
    click.option(
        "--window", type=click.IntRange(1), metavar="N", help="Learn from windows of N rows of a log."
    ),
    click.option(
        "--hop", type=click.IntRange(1), metavar="H", help="From window to window; by default N / 2."
    ),
)

_READING = {
    "text": _list_option("--text", "Columns that hold categories, though they look like numbers."),
    "missing": click.option(
        "--missing", multiple=True, metavar="TEXT", help="One more spelling of a missing value."
    ),
    "header": click.option("--header/--no-header", default=None, help="Whether the first row holds names."),
    "separator": click.option(
        "--separator", metavar="CHARACTER", help="Or comma, semicolon, tab, space or pipe."
    ),
    "quotes": click.option(
        "--quotes",
        type=click.Choice(["doubled", "backslash", "plain"]),
        help="How a quote is written inside a quoted cell; plain if no cell is quoted.",
    ),
    "decimal": click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    "skip": click.option(
        "--skip", type=click.IntRange(0), metavar="N", help="The number of lines above the table."
    ),
    "footer": click.option(
        "--footer",
        type=click.IntRange(0),
        default=0,
        metavar="N",
        help="The number of rows below it; by default those that are totals.",
    ),
    "encoding": click.option("--encoding", metavar="NAME", help="By default UTF-8, UTF-16 or Windows-1252."),
    "sheet": click.option("--sheet", metavar="NAME", help="Which sheet of a workbook."),
}


def reading(command: Callable[..., Any]) -> Any:
    """Add the options that override how a table is read. The command gets them as one argument, `reading`."""

    @functools.wraps(command)
    def with_reading(**arguments: Any) -> Any:
        from metanneal.learning.tables import Reading

        given = {name: arguments.pop(name) for name in _READING}
        if click.get_current_context().get_parameter_source("footer") is ParameterSource.DEFAULT:
            del given["footer"]
        return command(**arguments, reading=Reading(**given))

    return _combine(*_READING.values())(with_reading)


def settings(texts: Iterable[str]) -> dict[str, Any]:
    """Parse KEY=VALUE pairs. A value is a Python literal, a part such as tsallis(q=2), or else text."""
    found = {}
    for text in texts:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not key or not equals:
            raise InputError(f"--set needs KEY=VALUE, such as steps=10000, not {text!r}.")
        if key in found:
            raise InputError(
                f"--set gives {key} twice. To compare two values, label the model twice: --models a=NAME,b=NAME."
            )
        try:
            found[key] = _parse_value(ast.parse(value, mode="eval").body)
        except MetannealError:
            raise
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            found[key] = value
    return found


def _parse_value(node: ast.expr) -> Any:
    """Nothing is evaluated: a call can only name a registered part."""
    words = {"true": True, "false": False, "none": None, "inf": math.inf}
    match node:
        case ast.Name() | ast.Attribute():
            return words.get(ast.unparse(node).lower(), ast.unparse(node))
        case ast.Tuple() | ast.List():
            return tuple(map(_parse_value, node.elts))
        case ast.Dict() if None not in node.keys:
            return {
                _parse_value(key): _parse_value(item)
                for key, item in zip(node.keys, node.values, strict=True)
                if key
            }
        case ast.Call(args=[]):
            return use(
                ast.unparse(node.func), **{str(each.arg): _parse_value(each.value) for each in node.keywords}
            )
    return ast.literal_eval(node)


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
        raise InputError(
            f"Could not reach a Dask scheduler at {address}: {error}. Check --scheduler."
        ) from None
    with client, joblib.parallel_config(backend="dask"):
        yield


def print_notes(notes: Iterable[str]) -> None:
    """Print each once, to standard error, which keeps standard output for results."""
    for note in notes:
        if note not in printed_notes():
            click.echo(note, err=True)
            printed_notes().append(note)


def printed_notes() -> list[str]:
    """The notes and warnings of the running command so far, for its JSON."""
    context = click.get_current_context(silent=True)
    return context.meta.setdefault("metanneal.notes", []) if context else []


def print_json(content: Any) -> None:
    """Print strict JSON, in which NaN and infinity become null."""
    text = json.dumps(
        content, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value)
    )
    click.echo(json.dumps(json.loads(text, parse_constant=lambda name: None)))
