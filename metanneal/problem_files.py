"""Finds the reader of an instance, and reads problems written in TOML.

Such a file names registered parts, and none of its text is evaluated.
"""

import io
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from metanneal.engine import Problem
from metanneal.errors import InputError, InputTypeError, MetannealError, MissingFileError, suggest
from metanneal.registry.lookup import build, entries_of_kind, find, parameters_of
from metanneal.registry.plugins import is_shipped, plugin_of

MAX_BYTES = 50_000_000
_MAX_DEPTH = 20
_KEY = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_DEEP_KEY = re.compile(rf"(?:\.[ \t]*+{_KEY}[ \t]*+){{{_MAX_DEPTH}}}")
"""Finds over-long dotted keys before parsing, since tomllib's time and memory are quadratic in their length."""
_MAX_MESSAGE_LENGTH = 1000
_KINDS = {
    "space": "spaces",
    "moves": "moves",
    "cost": "costs",
    "constraints": "costs",
    "schedule": "schedules",
}
_VALUES = ("start", "constraint_weights")


def read_instance(file: Path, name: str | None = None, rounding: str | None = None) -> tuple[str | None, Any]:
    """Where several readers have the file's suffix, it must fit just one of them, whose name comes first."""
    if name is not None:
        return None, _read_with(file, find(name, "readers"), rounding)
    readers = list(entries_of_kind("readers"))
    matching = [each for each in readers if file.suffix.lower() in getattr(each.factory, "suffixes", ())]
    # A user's own reader keeps its suffix when a later release ships one for the same suffix.
    own = [each for each in matching if not is_shipped(plugin_of(each.name))]
    if len(own or matching) == 1:
        return None, _read_with(file, (own or matching)[0], rounding)
    problems = {}
    for reader in [] if own else matching:
        with suppress(InputError):
            problems[reader.name] = _read_with(file, reader, rounding)
    if len(problems) != 1:
        names = ", ".join(problems or [each.name for each in own or readers])
        raise InputError(
            f"The suffix of {file.name!r} does not identify its format. Pass --as with one of: {names}. "
            "In a study, give that reader's problem."
        )
    return problems.popitem()


def _read_with(file: Path, reader: Any, rounding: str | None) -> Any:
    if rounding is None:
        return build(reader, {"source": file})
    if all(each.name != "rounding" for each in parameters_of(reader)):
        raise InputError(
            f"{reader.name} takes no --rounding. Leave it out; in TOML, write it beside the reader's source."
        )
    return build(reader, {"source": file, "rounding": rounding.lower()})


def read_problem(source: Any) -> Problem:
    """Read a problem from a TOML file whose keys are the arguments of `Problem`."""
    with reading(path := Path(source)):
        return problem_of(parse_toml(path), path.parent)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except MissingFileError as error:
        raise MissingFileError(f"{path}: {error}") from None
    except FileNotFoundError as error:
        raise MissingFileError(f"There is no file {error.filename}. Check the path.") from None
    except RecursionError:
        raise InputError(f"{path}: The file nests more than {_MAX_DEPTH} levels deep. Flatten it.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: The file is not UTF-8, which TOML requires. Save it as UTF-8.") from None
    except (MetannealError, OSError, ValueError, OverflowError) as error:  # Python refuses huge integers.
        raise InputError(f"{path}: {_shorten_message(str(error))}") from None


read_problem.suffixes = (".toml",)  # type: ignore[attr-defined]


def _shorten_message(message: str) -> str:
    """Cut out the middle, where a message may quote text of any length, and keep the cause and the advice."""
    half = _MAX_MESSAGE_LENGTH // 2
    return message if len(message) <= _MAX_MESSAGE_LENGTH else f"{message[:half]} ... {message[-half:]}"


def parse_toml(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"The file exceeds the limit of {MAX_BYTES:,} bytes. Put its data in other files.")
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    if _DEEP_KEY.search(text):
        raise RecursionError
    return tomllib.loads(text)


def problem_of(content: dict[str, Any], folder: Path) -> Problem:
    for key in content:
        if key not in (keys := [*_KINDS, *_VALUES, "problem"]):
            raise InputError(f"There is no key {key!r}. {suggest(key, keys)}")
    reader = PartReader(folder)
    arguments = _arguments_of(reader.part(content.pop("problem"), "readers")) if "problem" in content else {}
    arguments |= {key: reader.argument(key, value) for key, value in content.items()}
    if "space" not in arguments:
        raise InputError('The problem needs a space, such as: space = { use = "discrete.bits", size = 10 }')
    return Problem(**arguments)


def _arguments_of(problem: Problem) -> dict[str, Any]:
    return {key: getattr(problem, key) for key in (*_KINDS, *_VALUES)}


class PartReader:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def argument(self, key: str, value: Any) -> Any:
        """Of `Problem` or of `anneal`."""
        if key == "constraints":
            if not isinstance(value, dict):
                raise InputError("Each constraint must be a named table, such as [constraints.capacity].")
            return {name: self.part(each, "costs") for name, each in value.items()}
        if key in ("moves", "cost"):
            return [
                self.weighted(each, _KINDS[key]) for each in (value if isinstance(value, list) else [value])
            ]
        kind = "acceptances" if key == "acceptance" else _KINDS.get(key)
        return self.part(value, kind) if kind else value

    def weighted(self, given: Any, kind: str) -> tuple[Any, Any]:
        weight = given.pop("weight", 1) if isinstance(given, dict) else 1
        return self.part(given, kind), weight

    def part(self, given: Any, kind: str | None, depth: int = 0) -> Any:
        table = {"use": given} if isinstance(given, str) else given
        if not isinstance(table, dict) or "use" not in table:
            raise InputError(
                f'{given!r:.60} is not valid as one of the {kind}. Write a name, or {{ use = "NAME", ... }}.'
            )
        entry = find(table["use"], kind)
        if entry.factory is read_problem:
            raise InputError("One TOML problem cannot read another. Copy its keys.")
        if entry.kind == "experiments":
            raise InputError(f"{entry.name} is an experiment, not a part. `metanneal reproduce` runs it.")
        parameters = {key: self.value(value, depth + 1) for key, value in table.items() if key != "use"}
        if isinstance(parameters.get("source"), str):
            parameters["source"] = self.folder / parameters["source"]
        try:
            return build(entry, parameters)
        except MetannealError:
            raise
        except (TypeError, ValueError, LookupError, OverflowError) as error:
            # The file contains no code, so a traceback would not help its author.
            raise InputTypeError(f"{entry.name} cannot take these parameters: {error}") from None

    def value(self, given: Any, depth: int) -> Any:
        if depth > _MAX_DEPTH:
            raise RecursionError
        if isinstance(given, list):
            return [self.value(each, depth + 1) for each in given]
        if not isinstance(given, dict):
            return given
        return (
            self.part(given, None, depth)
            if "use" in given
            else {key: self.value(each, depth + 1) for key, each in given.items()}
        )
