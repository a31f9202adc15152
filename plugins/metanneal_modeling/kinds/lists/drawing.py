"""Draws lists as routes on a map, on matplotlib axes that the caller passes."""

from typing import Any

import numpy as np

from metanneal_modeling.kinds.lists.operations.legs import Places
from metanneal_modeling.kinds.lists.variable import NOWHERE, ListsVariable
from metanneal_modeling.labels.meaning import text_of

_MOST_NAMES, _LONGEST_LEGEND = 60, 20


def draw_routes(
    variable: ListsVariable, points: np.ndarray, names: Any, places: Places, axes: Any, state: np.ndarray
) -> None:
    """Legs from and to depots are faint, since they would hide the rest. Items in no list are grey crosses."""
    dot, lists = min(4, 40 / np.sqrt(len(variable.items))), variable.answer_in(state)
    legend = {}
    for head, stops in enumerate(lists, variable.numbers):
        if len(stops):
            on_trips = np.where(np.isin(stops, variable.reloads)[:, None], np.nan, points[stops])
            (line,) = axes.plot(*on_trips.T, marker="o", markersize=dot, linewidth=max(dot / 3, 0.3))
            if variable.list_labels is not None:
                legend[text_of(variable.list_labels[head - variable.numbers])] = line
            path = np.array([places.origins[head], *stops, places.destinations[head]])
            path = path[(path > NOWHERE) & (path < len(points))]
            axes.plot(*points[path].T, color=line.get_color(), linewidth=0.5, alpha=0.35)
    axes.plot(
        *points[np.setdiff1d(variable.items, np.concatenate(lists))].T, "x", color="grey", markersize=dot
    )
    depots = np.union1d([each[variable.numbers :] for each in places], variable.reloads)
    axes.plot(*points[depots[(depots > NOWHERE) & (depots < len(points))]].T, "ks")
    if names is not None and len(names) <= _MOST_NAMES:
        for name, point in zip(map(text_of, names), points, strict=False):
            axes.annotate(name, point, (3, 3), textcoords="offset points", fontsize=7, parse_math=False)
    if 0 < len(legend) <= _LONGEST_LEGEND:
        texts = axes.legend(legend.values(), " " * len(legend), fontsize=7).get_texts()
        for text, name in zip(texts, legend, strict=True):
            text.set(text=name, parse_math=False)
    axes.set_aspect("equal", adjustable="datalim")
