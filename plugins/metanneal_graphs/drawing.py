"""Draws states on matplotlib axes that the caller passes, so matplotlib is not imported here."""

from typing import Any

import numpy as np

from metanneal_graphs.graph import Edges

MAX_DRAWN_NODES = 300


def draw_tour(places: np.ndarray, axes: Any, state: np.ndarray, is_open: bool = False) -> None:
    dot = min(5, 40 / np.sqrt(len(state)))
    stops = state if is_open else np.append(state, state[0])
    axes.plot(*places[stops].T, marker="o", markersize=dot, linewidth=max(dot / 4, 0.3))
    axes.set_aspect("equal", adjustable="datalim")


def draw_groups(edges: Edges, axes: Any, state: np.ndarray) -> None:
    """Nodes in their group's colour. Edges within a group are red, and those between groups grey."""
    places = _layout(edges) if edges.places is None else edges.places
    within = state[edges.tails] == state[edges.heads]
    for chosen, color in ((~within, "lightgrey"), (within, "tab:red")):
        gaps = np.full((chosen.sum(), 2), np.nan)
        lines = np.stack([places[edges.tails[chosen]], places[edges.heads[chosen]], gaps], axis=1)
        axes.plot(*lines.reshape(-1, 2).T, color=color, linewidth=0.8, zorder=1)
    axes.scatter(*places.T, c=state, cmap="viridis", edgecolors="black", linewidths=0.5, zorder=2)
    axes.set_axis_off()


def _layout(edges: Edges) -> np.ndarray:
    import networkx as nx

    graph = nx.empty_graph(edges.size)
    graph.add_edges_from(zip(edges.tails.tolist(), edges.heads.tolist(), strict=True))
    return np.array(list(nx.spring_layout(graph, seed=0).values()))
