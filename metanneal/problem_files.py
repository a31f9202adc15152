"""Problems written in TOML. A file names registered parts, and none of its text is evaluated."""

import io
import re
import tomllib
from pathlib import Path
from typing import Any

from metanneal.engine import Problem
from metanneal.errors import InputError, InputTypeError, MetannealError, MissingFileError, suggest
from metanneal.registry.lookup import build, find

MOST_BYTES = 50_000_000
_DEEPEST = 20
_KEY = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_DEEP_KEY = re.compile(rf"(?:\.[ \t]*+{_KEY}[ \t]*+){{{_DEEPEST}}}")
"""tomllib takes time and memory as the square of a dotted key's length."""
_LONGEST_MESSAGE = 1000
_KINDS = {
    "space": "spaces",
    "moves": "moves",
    "cost": "costs",
    "constraints": "costs",
    "schedule": "schedules",
}


def read_problem(source: Any) -> Problem:
    """A problem from a TOML file whose keys are the arguments of `Problem`."""
    path = Path(source)
    try:
        return _problem(_parsed(path), path.parent)
    except FileNotFoundError as error:
        raise MissingFileError(f"There is no file {error.filename or error}. Check the path.") from None
    except RecursionError:
        raise InputError(f"{path}: It nests more than {_DEEPEST} deep, the limit.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: TOML is UTF-8, but this is not. Save it as UTF-8.") from None
    except (MetannealError, OSError, ValueError, OverflowError) as error:  # Python refuses huge integers.
        raise InputError(f"{path}: {_shortened(str(error))}") from None


read_problem.suffixes = (".toml",)  # type: ignore[attr-defined]


def _shortened(message: str) -> str:
    """It may quote a text of any length, between the cause and the mend."""
    half = _LONGEST_MESSAGE // 2
    return message if len(message) <= _LONGEST_MESSAGE else f"{message[:half]} ... {message[-half:]}"


def _parsed(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        content = file.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise InputError(f"It is larger than {MOST_BYTES:,} bytes, the limit. Put its data in other files.")
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    if _DEEP_KEY.search(text):
        raise RecursionError
    return tomllib.loads(text)


def _problem(content: dict[str, Any], folder: Path) -> Problem:
    for key in content:
        if key not in (*_KINDS, "start", "problem"):
            raise InputError(f"There is no key {key!r}. {suggest(key, [*_KINDS, 'start', 'problem'])}")
    reader = _PartReader(folder)
    arguments = _arguments_of(reader.part(content.pop("problem"), "readers")) if "problem" in content else {}
    for key, value in content.items():
        if key == "start":
            arguments[key] = value
        elif key == "constraints":
            if not isinstance(value, dict):
                raise InputError("Each constraint is a table with a name, such as [constraints.capacity].")
            arguments[key] = {name: reader.part(each, "costs") for name, each in value.items()}
        elif key in ("moves", "cost"):
            arguments[key] = [
                reader.weighted(each, _KINDS[key]) for each in (value if isinstance(value, list) else [value])
            ]
        else:
            arguments[key] = reader.part(value, _KINDS[key])
    if "space" not in arguments:
        raise InputError('It needs a space, such as: space = { use = "discrete.bits", size = 10 }')
    return Problem(**arguments)


def _arguments_of(problem: Problem) -> dict[str, Any]:
    return {key: getattr(problem, key) for key in (*_KINDS, "start")}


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
                f'One of the {kind} is {given!r:.60}. Write its name, or {{ use = "NAME", ... }}.'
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
        except (
            TypeError,
            ValueError,
            LookupError,
            OverflowError,
        ) as error:  # The file's author wrote no code.
            raise InputTypeError(f"{entry.name} cannot take these parameters: {error}") from None

    def value(self, given: Any, depth: int) -> Any:
        if depth > _DEEPEST:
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
