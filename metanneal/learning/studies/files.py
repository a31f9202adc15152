"""A study written in TOML. Like a problem's file, it names registered parts, and none of its text is evaluated."""

from pathlib import Path
from typing import Any

from metanneal.errors import InputError, suggest
from metanneal.learning.studies.plan import labelled
from metanneal.problem_files import PartReader, parse_toml, problem_of, reading

_KEYS = ("problems", "settings", "seeds", "steps", "seconds", "leave_out_moves")


def read_study(path: Path) -> dict[str, Any]:
    """The arguments of `study`."""
    with reading(path):
        content, parts = parse_toml(path), PartReader(path.parent)
        for key in content:
            if key not in _KEYS:
                raise InputError(f"There is no key {key!r}. {suggest(key, _KEYS)}")
        problems = labelled(content.get("problems"), "[problems]", 'small = "small.tsp"')
        settings = labelled(content.get("settings"), "[settings]", "default = {}")
        return content | {
            "problems": {label: _problem(each, path.parent) for label, each in problems.items()},
            "settings": {label: _setting(each, parts) for label, each in settings.items()},
        }


def _problem(given: Any, folder: Path) -> Any:
    if isinstance(given, dict):
        return problem_of(given, folder)
    return folder / given if isinstance(given, str) else given


def _setting(given: Any, parts: PartReader) -> Any:
    return (
        {key: parts.argument(key, value) for key, value in given.items()}
        if isinstance(given, dict)
        else given
    )
