"""Draws a schedule as a Gantt chart, on matplotlib axes that the caller passes."""

from typing import Any

import numpy as np

from metanneal_modeling.expressions.evaluation import Evaluator
from metanneal_modeling.kinds.schedules.naming import Names
from metanneal_modeling.kinds.schedules.shop import Shop
from metanneal_modeling.labels.meaning import Time, text_of
from metanneal_modeling.labels.times import times_from

_MOST_LABELS, _MOST_NAMES, _MOST_MARKS = 40, 80, 7
_MOST_RESOURCES = 12
_HEIGHT_OF_A_LOAD = 0.2
"""As a share of the height of all machines."""


def draw_gantt(
    tasks: Evaluator,
    shop: Shop,
    labels: np.ndarray,
    names: Names,
    axes: Any,
    state: np.ndarray,
    given: Any = (),
) -> None:
    """`tasks` gives their starts, ends, machines, presence and needs. The tasks of a job share a colour."""
    from matplotlib import colormaps

    starts, ends, machines, present, needs = tasks(state, given)
    labels = labels if names.machines is None else names.machines[labels]
    colours, last = colormaps["tab20"](shop.precedences.jobs() % 20), max(ends.max(), 1e-9)
    shown = np.flatnonzero(present)
    owners, pieces = _working_times(shop, shown, starts, ends, machines)
    if not shop.has_machines:
        machines = _lanes(shown, starts, ends)
        labels = np.full(machines.max() + 1, "")
    for machine in np.unique(machines[owners]):
        own = machines[owners] == machine
        bars = np.column_stack([pieces[own, 0], pieces[own, 1] - pieces[own, 0]])
        axes.broken_barh(
            bars, (machine - 0.4, 0.8), facecolors=colours[owners[own]], edgecolor="white", linewidth=0.3
        )
    for machine, periods in enumerate(np.split(shop.calendars.periods, shop.calendars.firsts[1:-1])):
        if len(closed := np.minimum(periods[periods[:, 0] < last], last)):
            bars = np.column_stack([closed[:, 0], closed[:, 1] - closed[:, 0]])
            axes.broken_barh(
                bars, (machine - 0.5, 1), facecolor="0.92", edgecolor="0.75", hatch="///", linewidth=0
            )
    for task in shown if names.tasks is not None and len(shown) <= _MOST_NAMES else ():
        middle, name = (starts[task] + ends[task]) / 2, text_of(names.tasks[task])
        axes.text(
            middle, machines[task], name, ha="center", va="center", rotation=90, fontsize=6, parse_math=False
        )
    ticks = np.arange(0, len(labels), len(labels) // _MOST_LABELS + 1)
    rows, texts, height = (
        list(map(float, ticks)),
        list(map(text_of, labels[ticks])),
        max(1, _HEIGHT_OF_A_LOAD * len(labels)),
    )
    for resource in range(min(needs.shape[1], _MOST_RESOURCES)):
        floor = len(labels) - 0.5 + 1.2 * height * (resource + 1)
        most = _draw_load(axes, shop, resource, pieces, needs[owners, resource], floor, height, last)
        rows.append(floor - height / 2)
        name = f"resource {resource}" if names.resources is None else text_of(names.resources[resource])
        texts.append(f"{name}\n0 to {most:g}")
    axes.set_yticks(rows, texts, parse_math=False)
    if names.time:
        marks = _hour_marks(last, names.time)
        axes.set_xticks(marks, [_clock_text(each) for each in times_from(marks, names.time)], fontsize=8)
    axes.set(xlabel="time", ylabel="machine" if shop.has_machines else "tasks")
    axes.invert_yaxis()


def _hour_marks(last: float, time: Time) -> np.ndarray:
    """Round times, in minutes from the origin."""
    spacing = next((each for each in (1, 5, 15, 60, 180, 360, 720) if each * _MOST_MARKS >= last), None)
    spacing = spacing or 1440 * int(np.ceil(last / 1440 / _MOST_MARKS))
    past_midnight = 0 if time.origin is None else 60 * time.origin.hour + time.origin.minute
    return np.arange(-past_midnight % min(spacing, 1440), last + 1, spacing)


def _clock_text(time: Any) -> str:
    return (
        time.strftime("%d %b\n%H:%M") if hasattr(time, "strftime") else str(time).removeprefix("0 days ")[:-3]
    )


def _working_times(
    shop: Shop, tasks: np.ndarray, starts: np.ndarray, ends: np.ndarray, machines: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The task of each stretch of work, and its start and end."""
    owners, pieces, (firsts, periods) = [], [], shop.calendars
    for task in tasks:
        pauses = periods[firsts[machines[task]] : firsts[machines[task] + 1]]
        pauses = pauses[(starts[task] < pauses[:, 0]) & (pauses[:, 1] < ends[task])]
        pieces += [starts[task], *pauses.ravel(), ends[task]]
        owners += [task] * (len(pauses) + 1)
    return np.array(owners, int), np.reshape(pieces, (-1, 2))


def _lanes(tasks: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """A row for each task, so that none overlap."""
    lanes, free = np.zeros(len(starts), int), np.zeros(len(starts))
    for task in tasks[np.argsort(starts[tasks])]:
        lanes[task] = np.argmax(free <= starts[task])
        free[lanes[task]] = ends[task]
    return lanes


def _draw_load(
    axes: Any,
    shop: Shop,
    resource: int,
    pieces: np.ndarray,
    needs: np.ndarray,
    floor: float,
    height: float,
    last: float,
) -> float:
    """The load as an area, under a line for the capacity. Return the greatest capacity."""
    changes, levels = shop.capacities.times, shop.capacities.levels[:, resource]
    times = np.unique(np.concatenate([pieces.ravel(), changes[changes < last], [0, last]]))
    steps = np.bincount(np.searchsorted(times, pieces.ravel()), np.outer(needs, [1, -1]).ravel(), len(times))
    capacity, scale = levels[np.searchsorted(changes, times[:-1], "right") - 1], height / (levels.max() or 1)
    axes.stairs(
        floor - scale * np.cumsum(steps)[:-1], times, baseline=floor, fill=True, color="tab:blue", alpha=0.6
    )
    axes.stairs(floor - scale * capacity, times, baseline=None, color="black", linewidth=0.8)
    return levels.max()
