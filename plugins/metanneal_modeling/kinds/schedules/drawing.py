"""Draws a schedule as a Gantt chart, on matplotlib axes that the caller passes."""

from typing import Any

import numpy as np

from metanneal_modeling.expressions.evaluation import Evaluator

_MOST_LABELS = 40


def draw_gantt(tasks: Evaluator, pairs: np.ndarray, labels: np.ndarray, axes: Any, state: np.ndarray) -> None:
    """`tasks` gives their starts, durations and machines. Those that the precedences `pairs` join share a colour."""
    import scipy.sparse.csgraph
    from matplotlib import colormaps

    starts, durations, machines = tasks(state)
    graph = scipy.sparse.coo_array((np.ones(len(pairs)), pairs.T), shape=(len(starts),) * 2)
    colours = colormaps["tab20"](scipy.sparse.csgraph.connected_components(graph, directed=False)[1] % 20)
    for machine in np.unique(machines):
        own = machines == machine
        bars = np.column_stack([starts[own], durations[own]])
        axes.broken_barh(
            bars, (machine - 0.4, 0.8), facecolors=colours[own], edgecolor="white", linewidth=0.3
        )
    shown = np.arange(0, len(labels), len(labels) // _MOST_LABELS + 1)
    axes.set_yticks(shown, labels[shown])
    axes.set(xlabel="time", ylabel="machine")
    axes.invert_yaxis()
