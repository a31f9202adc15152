"""Draws a schedule as a Gantt chart, on matplotlib axes that the caller passes."""

from typing import Any

import numpy as np
import scipy.sparse.csgraph

from metanneal_modeling.expressions.evaluation import Evaluator
from metanneal_modeling.kinds.schedules.variable import ScheduleVariable

_MOST_LABELS = 40


def draw_gantt(variable: ScheduleVariable, axes: Any, state: np.ndarray) -> None:
    """Tasks that precedences join share a colour."""
    from matplotlib import colormaps

    starts, durations, machines = Evaluator([variable.start_times(), variable.durations, variable.machines])(
        state
    )
    pairs = variable.timing.precedences.pairs
    graph = scipy.sparse.coo_array((np.ones(len(pairs)), pairs.T), shape=(variable.size,) * 2)
    colours = colormaps["tab20"](scipy.sparse.csgraph.connected_components(graph, directed=False)[1] % 20)
    for machine in np.unique(machines):
        own = machines == machine
        bars = np.column_stack([starts[own], durations[own]])
        axes.broken_barh(
            bars, (machine - 0.4, 0.8), facecolors=colours[own], edgecolor="white", linewidth=0.3
        )
    shown = np.arange(0, len(variable.machine_labels), len(variable.machine_labels) // _MOST_LABELS + 1)
    axes.set_yticks(shown, variable.machine_labels[shown])
    axes.set(xlabel="time", ylabel="machine")
    axes.invert_yaxis()
