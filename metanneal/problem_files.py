"""Problems written in TOML. A file names registered parts, and none of its text is evaluated."""

import io
import re
import tomllib
from pathlib import Path
from typing import Any

from metanneal.engine import Problem
from metanneal.errors import InputError, InputTypeError, MetannealError, MissingFileError, suggest
from metanneal.registry.lookup import build, find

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


def read_problem(source: Any) -> Problem:
    """Read a problem from a TOML file whose keys are the arguments of `Problem`."""
    path = Path(source)
    try:
        return _problem(_parse_toml(path), path.parent)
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


def _parse_toml(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"The file exceeds the limit of {MAX_BYTES:,} bytes. Put its data in other files.")
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    if _DEEP_KEY.search(text):
        raise RecursionError
    return tomllib.loads(text)


def _problem(content: dict[str, Any], folder: Path) -> Problem:
    for key in content:
        if key not in (keys := [*_KINDS, *_VALUES, "problem"]):
            raise InputError(f"There is no key {key!r}. {suggest(key, keys)}")
    reader = _PartReader(folder)
    arguments = _arguments_of(reader.part(content.pop("problem"), "readers")) if "problem" in content else {}
    for key, value in content.items():
        if key in _VALUES:
            arguments[key] = value
        elif key == "constraints":
            if not isinstance(value, dict):
                raise InputError("Each constraint must be a named table, such as [constraints.capacity].")
            arguments[key] = {name: reader.part(each, "costs") for name, each in value.items()}
        elif key in ("moves", "cost"):
            arguments[key] = [
                reader.weighted(each, _KINDS[key]) for each in (value if isinstance(value, list) else [value])
            ]
        else:
            arguments[key] = reader.part(value, _KINDS[key])
    if "space" not in arguments:
        raise InputError('The problem needs a space, such as: space = { use = "discrete.bits", size = 10 }')
    return Problem(**arguments)


def _arguments_of(problem: Problem) -> dict[str, Any]:
    return {key: getattr(problem, key) for key in (*_KINDS, *_VALUES)}


class _PartReader:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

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
