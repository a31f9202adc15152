"""Finds the constants that a model measures tasks' times against, such as due dates. Waits often end just there."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from metanneal_modeling.expressions.nodes import Node, in_order
from metanneal_modeling.kinds.schedules.kernels import STARTS
from metanneal_modeling.program.dependencies import NONE


class Targets(NamedTuple):
    """Those of a task lie from its entry of `firsts` to the next."""

    firsts: np.ndarray
    times: np.ndarray
    are_ends: np.ndarray


class _Times(NamedTuple):
    """An expression that is, in each element, a task's start or end plus a constant."""

    tasks: np.ndarray
    shifts: np.ndarray
    is_end: bool


def targets_in(times: Node, roots: Sequence[Node]) -> Targets:
    size = times.shape[1]
    tasks = np.full(times.shape, NONE)
    tasks[STARTS] = np.arange(size)
    known, found = {times: _Times(tasks.ravel(), np.zeros(times.size), False)}, [np.zeros((0, 3))]
    for node in in_order(roots):
        own = next((each for each in node.args if each in known), None)
        if own is None or not (node.op.rearrange or node.op.is_elementwise):
            continue
        elements, others = node.elements_of(own), [each for each in node.args if each is not own]
        read = known[own]._replace(tasks=known[own].tasks[elements], shifts=known[own].shifts[elements])
        name = getattr(getattr(node.op, "function", None), "__name__", "")
        if (
            len(others) == 1
            and others[0].is_constant
            and (node.op.relation(node) or name in ("subtract", "maximum"))
        ):
            wanted = node.flat(others[0]) - read.shifts
            found.append(np.column_stack([read.tasks, wanted, np.full(node.size, read.is_end)]))
        if shift := node.op.shift(node):
            known[node] = read._replace(shifts=read.shifts + (0 if shift[1] is None else shift[1]))
        elif name == "add":  # What is added to a start is mostly its duration.
            known[node] = read._replace(is_end=True)
    rows = np.concatenate(found)
    rows = np.unique(rows[(rows[:, 0] != NONE) & np.isfinite(rows[:, 1])], axis=0)
    return Targets(np.searchsorted(rows[:, 0], np.arange(size + 1)), rows[:, 1].copy(), rows[:, 2] > 0)
