"""Projects with shared resources, in PSPLIB's format and in Patterson's. The library psplib parses both."""

from collections.abc import Callable
from typing import Any

import numpy as np

from metanneal import Problem
from metanneal.errors import InputError
from metanneal.parts import lines_of
from metanneal_modeling.expressions.nodes import check_size
from metanneal_modeling.model import Model
from metanneal_modeling.readers.job_shop import MAX_TASKS
from metanneal_modeling.readers.rows import LARGEST


def psplib(source: Any) -> Problem:
    """The least makespan of a PSPLIB project, with one mode or several. The answer has "starts" and "modes"."""
    from psplib import parse_psplib

    project, _ = _parsed(parse_psplib, source, "PSPLIB's")
    return _problem(project, source)


def patterson(source: Any) -> Problem:
    """The least makespan of a project in Patterson's format. The answer has "starts" and "modes"."""
    from psplib import parse_patterson

    project, words = _parsed(parse_patterson, source, "Patterson's")
    resources = project.num_resources
    if words != 2 + resources + sum(2 + resources + len(each.successors) for each in project.activities):
        raise InputError(
            f"{source}: its numbers do not add up to {project.num_activities:,} tasks. Correct the header, or "
            "remove what follows the last task."
        )
    return _problem(project, source)


psplib.suffixes = (".sm", ".mm")  # type: ignore[attr-defined]
patterson.suffixes = (".rcp",)  # type: ignore[attr-defined]


def _parsed(parse: Callable[[Any], Any], source: Any, form: str) -> tuple[Any, int]:
    """The project, and how many words the file has."""
    with lines_of(source, comments=()) as lines:
        words = sum(len(line.split()) for line in lines)
    try:
        return parse(source), words
    except (ValueError, IndexError, StopIteration) as error:
        cause = str(error)[:100] if isinstance(error, ValueError) else "something is missing"
        raise InputError(
            f"{source} is not in {form} format: {cause.rstrip('.')}. It may have been cut short, "
            "or need another reader."
        ) from None


def _tables(project: Any, source: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Tasks by modes by the duration and the needs; whether each mode exists; and the precedences."""
    size, capacity = project.num_activities, [each.capacity for each in project.resources]
    if not 1 <= size <= MAX_TASKS:
        raise InputError(f"{source} has {size:,} tasks, but a project has from 1 to {MAX_TASKS:,}.")
    if not all(0 <= each <= LARGEST for each in capacity):
        raise InputError(f"{source}: each capacity must be from 0 to {LARGEST:,}.")
    counts = np.array([each.num_modes for each in project.activities])
    check_size(shape := (size, int(counts.max()), 1 + len(capacity)))
    table, pairs = np.zeros(shape, np.int64), []
    for task, activity in enumerate(project.activities):
        rows = [[mode.duration, *mode.demands] for mode in activity.modes]
        if not rows or not all(0 <= each <= LARGEST for row in rows for each in row):
            raise InputError(f"{source}: task {task + 1} needs a duration and needs from 0 to {LARGEST:,}.")
        if not all(0 <= each < size for each in activity.successors):
            raise InputError(f"{source}: the successors of task {task + 1} must be from 1 to {size:,}.")
        table[task] = rows + rows[:1] * (shape[1] - len(rows))
        pairs += [(task, later) for later in activity.successors]
    return table, np.arange(shape[1]) < counts[:, None], np.array(pairs)


def _problem(project: Any, source: Any) -> Problem:
    (table, allowed, pairs), m = _tables(project, source), Model()
    capacity = np.array([each.capacity for each in project.resources], np.int64)
    renews = np.array([each.renewable for each in project.resources], bool)
    allowed &= ((table[..., 1:] <= capacity) | (renews & (table[..., :1] == 0))).all(axis=2)
    if not (is_possible := allowed.any(axis=1)).all():
        raise InputError(
            f"{source}: task {is_possible.argmin() + 1} needs more of a resource than there is. Correct the need "
            "or the capacity."
        )
    size, modes = allowed.shape
    mode = m.choices(size, modes, allowed, name="modes") if modes > 1 else np.zeros(size, int)
    table = np.where(allowed[..., None], table, table[np.arange(size), allowed.argmax(axis=1)][:, None])
    durations, needs, uses = (
        m.constant(each)[np.arange(size), mode]
        for each in (table[..., 0], table[..., 1:][..., renews], table[..., 1:][..., ~renews])
    )
    try:
        tasks = m.schedule(durations, pairs, needs=needs, capacity=capacity[renews], name="starts")
    except InputError as error:
        raise InputError(f"{source}, with its tasks counted from 0: {error}") from None
    if not renews.all():
        m.require(uses.sum(axis=0) <= capacity[~renews], name="non-renewable resources")
    m.minimize(tasks.end.max())
    return m.problem(_answer)


def _answer(values: dict[str, Any]) -> dict[str, Any]:
    modes = values.get("modes", np.zeros(len(values["starts"]), int))
    return {"starts": values["starts"].tolist(), "modes": (modes + 1).tolist()}
