"""The least and the most time from the end of a task to the start of a later one."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from metanneal.errors import InputError, InputTypeError
from metanneal_modeling.kinds.schedules.precedences import Precedences
from metanneal_modeling.notation.expression import owner_of
from metanneal_modeling.variables import broadcast

_NAMED_TASKS = 20
_ROUNDING = 1e-12


class Arcs(NamedTuple):
    """The precedences in the order of their later tasks."""

    firsts: np.ndarray
    earlier: np.ndarray
    lags: np.ndarray
    max_lags: np.ndarray


def arcs_of(pairs: np.ndarray, lags: np.ndarray, max_lags: np.ndarray, size: int) -> Arcs:
    order = np.argsort(pairs[:, 1], kind="stable")
    firsts = np.searchsorted(pairs[order, 1], np.arange(size + 1))
    return Arcs(firsts, pairs[order, 0], lags[order], max_lags[order])


def checked_lags(lags: Any, max_lags: Any, count: int) -> tuple[np.ndarray, np.ndarray]:
    if owner_of(lags, max_lags):
        raise InputTypeError(
            "lags and max_lags must be constants. State a lag that depends on a variable with m.require."
        )
    least = broadcast("lags", 0 if lags is None else lags, (count,)).astype(float)
    most = broadcast("max_lags", math.inf if max_lags is None else max_lags, (count,)).astype(float)
    if not np.isfinite(least).all() or (most == -math.inf).any():
        raise InputError("lags must be finite, and max_lags finite or np.inf.")
    return least, most


def check_lags_agree(
    precedences: Precedences,
    lags: np.ndarray,
    max_lags: np.ndarray,
    spans: np.ndarray,
    is_sure: np.ndarray,
    names: Sequence[Any],
) -> None:
    """Refuse a cycle of positive length among starts and ends, which Bellman and Ford's method finds.

    `spans` has each task's least and greatest time from start to end, and `is_sure` whether it is always present.
    """
    pairs, size = precedences.pairs, len(spans)
    is_limited = np.isfinite(max_lags) & is_sure[pairs].all(axis=1)
    if not is_limited.any():
        return
    # Event 2 * rank is the start of the task with that rank in an order of all, and the next is its end.
    order = precedences.order_by(np.arange(size))
    starts = 2 * np.argsort(order)
    ends, later = starts[pairs[:, 0]] + 1, starts[pairs[:, 1]]
    forward = [(starts, starts + 1, spans[:, 0] * is_sure), (ends, later, lags)]
    backward = [(starts + 1, starts, -spans[:, 1]), (later, ends, np.where(is_limited, -max_lags, -math.inf))]
    edges = []
    for parts, is_reversed in (forward, False), (backward, True):
        columns = (np.concatenate(each).tolist() for each in zip(*parts, strict=True))
        edges += sorted(zip(*columns, strict=True), reverse=is_reversed)
    times, causes, is_settled = [0.0] * (2 * size), [2 * size] * (2 * size + 1), False
    while not is_settled:
        is_settled = True
        for source, target, length in edges:
            if times[source] + length > times[target] * (1 + _ROUNDING) + _ROUNDING:
                times[target], causes[target], is_settled = times[source] + length, source, False
        if cycle := _cycle_in(causes):
            tasks = [names[each] for each in np.unique(order[np.array(cycle) // 2])]
            named = ", ".join(map(str, tasks[:_NAMED_TASKS])) + ", ..." * (len(tasks) > _NAMED_TASKS)
            raise InputError(
                f"The lags, max_lags and durations of the tasks {named} contradict each other. "
                "Raise one of these max_lags, or lower a lag."
            )


def _cycle_in(causes: list[int]) -> list[int]:
    """The last entry is its own cause, and stands for none."""
    far = np.array(causes)
    for _ in range(len(causes).bit_length()):
        far = far[far]
    cycle = [int(far.min())] if far.min() < len(causes) - 1 else []
    while cycle and causes[cycle[-1]] != cycle[0]:
        cycle.append(causes[cycle[-1]])
    return cycle
