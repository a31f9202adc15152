"""What a study is given, checked before any run: its problems, settings and seeds."""

import inspect
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.engine import Problem, anneal
from metanneal.errors import InputError, InputTypeError, suggest
from metanneal.parts import Acceptance, check_whole, resolve
from metanneal.problem_files import read_instance
from metanneal.registry.lookup import entries_of_kind

PARTS = ("moves", "cost", "constraints", "constraint_weights")
"""The keys of a setting that replace the problem's own. The others go to `anneal`."""
_NOT_SETTINGS = ("problem", "n_jobs", "progress", "checkpoint", "checkpoint_seconds", "trace")
_KEYS = [*PARTS, *(each for each in inspect.signature(anneal).parameters if each not in _NOT_SETTINGS)]
MAX_RUNS = 100_000


class Case(NamedTuple):
    """A problem under one setting."""

    problem: Problem
    options: dict[str, Any]
    test_rows: tuple[Any, Any] | None


def labelled(given: Any, what: str, example: str) -> dict[str, Any]:
    if not isinstance(given, Mapping) or not given:
        raise InputTypeError(f"{what} must be a dict with at least one label, such as {example}.")
    by_label = {str(label): each for label, each in given.items()}
    if len(by_label) < len(given):
        raise InputError(f"Two labels of {what} are the same as text. Rename one.")
    return by_label


def checked_seeds(seeds: Any) -> list[int]:
    if not np.ndim(seeds):
        return list(range(check_whole("seeds", seeds, 1, MAX_RUNS)))
    listed = [check_whole("A seed", each) for each in seeds]
    if not listed or len(set(listed)) < len(listed):
        raise InputError("seeds must be a count, or a list of different seeds.")
    return listed


def checked_setting(label: str, setting: Any) -> dict[str, Any]:
    if not isinstance(setting, Mapping):
        raise InputTypeError(f"The setting {label!r} must be a dict, such as {{'schedule': 'geometric'}}.")
    for key in setting:
        if key not in _KEYS:
            raise InputError(f"The setting {label!r} has the unknown key {key!r}. {suggest(key, _KEYS)}")
    # A misspelt name would otherwise fail every run, one by one.
    if isinstance(schedule := setting.get("schedule"), str) and schedule != "auto":
        resolve(schedule, "schedules")
    resolve(setting.get("acceptance", "metropolis"), "acceptances", Acceptance)
    check_whole("A setting's seed", setting.get("seed", 0))
    return dict(setting)


def opened(label: str, given: Any) -> tuple[Any, tuple[Any, Any] | None]:
    """A problem or a model, and a network's test rows."""
    test_rows = given[1:] if isinstance(given, tuple) and len(given) == 3 else None
    source = given[0] if test_rows else given
    source = read_instance(Path(source))[1] if isinstance(source, str | os.PathLike) else source
    if not (isinstance(source, Problem) or callable(getattr(source, "problem", None))):
        raise InputTypeError(
            f"The problem {label!r} is {given!r:.60}. Give a Problem, a Model, the path of an instance, "
            "or for a network (problem, X_test, y_test)."
        )
    if test_rows and not hasattr(getattr(source, "space", None), "network"):
        raise InputError(f"The problem {label!r} has test rows, but its space makes no network.")
    if test_rows and len(test_rows[0]) != len(test_rows[1]):
        raise InputError(f"The problem {label!r} needs as many test targets as test rows.")
    return source, test_rows


def case_of(source: Any, test_rows: Any, setting: Mapping[str, Any]) -> Case:
    parts = {key: setting[key] for key in PARTS if key in setting}
    problem = source if isinstance(source, Problem) else source.problem(moves=parts.pop("moves", None))
    options = {key: value for key, value in setting.items() if key not in PARTS}
    return Case(attrs.evolve(problem, **parts) if parts else problem, options, test_rows)


def without_each_move(cases: Mapping[str, Case]) -> dict[str, dict[str, Case]]:
    """For each move's name, the problems' cases without it. One that lacks it, or has no other, stays as it is."""
    registered = {each.factory: each.name for each in entries_of_kind("moves")}

    def name_of(move: Any) -> str:
        return registered.get(type(move)) or getattr(move, "function", type(move)).__name__

    def without(case: Case, name: str) -> Case:
        kept = [pair for pair in case.problem.weighted_moves if name_of(pair[0]) != name]
        return case._replace(problem=attrs.evolve(case.problem, moves=kept)) if kept else case

    by_case = [[name_of(move) for move, _ in each.problem.weighted_moves] for each in cases.values()]
    names = dict.fromkeys(name for own in by_case if len(set(own)) > 1 for name in own)
    return {name: {label: without(case, name) for label, case in cases.items()} for name in names}
