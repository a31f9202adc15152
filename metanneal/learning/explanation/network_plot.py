"""Plots a network as a diagram of nodes and edges."""

from typing import Any

import networkx as nx
from matplotlib.lines import Line2D

_MAX_NODES = 30
"""The most nodes drawn in one layer."""
_COLORS = {"positive": "#1f77b4", "negative": "#d95f02", "by category": "gray", "second order": "#9b30b0"}


def short_label(text: Any, length: int = 28) -> str:
    plain = "".join(each if each.isprintable() else " " for each in str(text))
    return plain if len(plain) <= length else plain[: length - 1] + "…"


def draw_graph(axes: Any, full_graph: Any) -> None:
    """Draw the layers from left to right. A layer with too many nodes shows those with the largest weights."""
    strength = dict.fromkeys(full_graph, 0.0)
    for source, unit, weight in full_graph.edges.data("weight"):
        strength[source] += abs(weight)
        strength[unit] += abs(weight)
    layers = [nodes for _, nodes in sorted(_by_depth(full_graph).items())]
    positions: dict[Any, tuple[int, float]] = {}
    for depth, nodes in enumerate(layers):
        strongest = set(sorted(nodes, key=lambda node: -strength[node])[:_MAX_NODES])
        kept = [node for node in nodes if node in strongest]
        positions |= {node: (depth, -(at + 0.5) / len(kept)) for at, node in enumerate(kept)}
        if len(kept) < len(nodes):
            axes.text(depth, -1.02, f"{len(kept)} of {len(nodes):,}", ha="center", va="top", color="dimgray")
    graph = full_graph.subgraph(positions)
    _draw_edges(axes, graph, positions)
    size = min(420, 60_000 / max(min(len(nodes), _MAX_NODES) for nodes in layers) ** 2)
    nx.draw_networkx_nodes(
        graph, positions, ax=axes, node_size=size, node_color="white", edgecolors="dimgray"
    )
    for (kind, name), (depth, height) in positions.items():
        side = -1 if kind == "column" else int(depth == len(layers) - 1)
        axes.annotate(
            short_label(name),
            (depth, height),
            xytext=(side * (size**0.5 / 2 + 4), 0),
            textcoords="offset points",
            ha=("right", "center", "left")[side + 1],
            va="center",
            fontsize=8 if side else min(8, size**0.5 / 2.2),
        )
    axes.set(xlim=(-0.1, len(layers) - 0.9), ylim=(-1.07, 0.02))
    axes.set_axis_off()


def _by_depth(graph: Any) -> dict[int, list[Any]]:
    layers: dict[int, list[Any]] = {}
    for node, depth in graph.nodes.data("depth"):
        layers.setdefault(depth, []).append(node)
    return layers


def _draw_edges(axes: Any, graph: Any, positions: dict[Any, tuple[int, float]]) -> None:
    seen = set()
    for units in _by_depth(graph).values():
        edges = sorted(graph.in_edges(units, data=True), key=lambda edge: abs(edge[2]["weight"]))
        if not edges:
            continue
        shares = [abs(data["weight"] / edges[-1][2]["weight"]) for *_, data in edges]
        colors = [_COLORS[_edge_type(graph.nodes[source], data)] for source, _, data in edges]
        is_forward = all(positions[source][0] < positions[unit][0] for source, unit, _ in edges)
        # Straight lines within one layer would lie on top of each other, and not show their direction.
        style = {"arrows": False} if is_forward else {"connectionstyle": "arc3,rad=0.2", "node_size": 400}
        thickest = min(2.5, 12 / len(edges) ** 0.5)
        widths = [thickest * (0.12 + 0.88 * share) for share in shares]
        nx.draw_networkx_edges(
            graph, positions, [edge[:2] for edge in edges], widths, colors, alpha=0.65, ax=axes, **style
        )
        seen |= set(colors)
    if handles := [Line2D([], [], color=each, label=text) for text, each in _COLORS.items() if each in seen]:
        axes.legend(handles=handles, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=4, frameon=False)


def _edge_type(source: dict[str, Any], edge: dict[str, Any]) -> str:
    if edge["second_order"]:
        return "second order"
    return "by category" if source.get("categorical") else "positive" if edge["weight"] > 0 else "negative"
