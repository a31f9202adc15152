"""A network's connections, and which of its units and columns reach an output."""

from collections.abc import Iterator
from itertools import compress
from typing import Any

import attrs
import numpy as np

from metanneal.learning.encoding import Categorical
from metanneal.learning.layers import GraphLayer, Layer
from metanneal.learning.network import Network


@attrs.frozen(eq=False)
class Wiring:
    network: Network
    names: list[list[str]]
    """The names of each layer's units."""
    live: list[np.ndarray]
    """Whether each unit of each layer is an output, or has a path to one and is not a constant."""
    used: np.ndarray
    """Whether each column has a path to an output."""

    @classmethod
    def of(cls, network: Network) -> "Wiring":
        live: list[np.ndarray] = []
        wanted = np.ones(network.layers[-1].width, bool)
        for layer in reversed(network.layers):
            if live and isinstance(layer, Layer):
                wanted &= layer.weights.any(axis=0) | _in_products(layer).any(axis=0)
            live.append(_live_units(layer, wanted))
            wanted = (layer.weights[:, live[-1]] != 0).any(axis=1) | _in_products(layer)[:, live[-1]].any(
                axis=1
            )
        used = np.isin(np.arange(len(network.encoding.columns)), network.encoding.input_columns[wanted])
        return cls(network, _names(network), live[::-1], used)

    def graph(self) -> Any:
        import networkx as nx

        graph, columns = nx.DiGraph(), self.network.encoding.columns
        for column in compress(columns, self.used):
            graph.add_node(("column", column.name), depth=0, categorical=isinstance(column, Categorical))
        sources = [("column", columns[position].name) for position in self.network.encoding.input_columns]
        depth = 0
        for layer, names, live in zip(self.network.layers, self.names, self.live, strict=True):
            nodes = [("unit", name) for name in names]
            for group in filter(len, np.split(np.arange(layer.units), [layer.units - layer.width])):
                depth += 1
                graph.add_nodes_from((nodes[unit] for unit in group if live[unit]), depth=depth)
            for source, unit, weight, is_product in _links(layer, sources, nodes, live):
                if source not in graph:
                    continue
                known = graph.get_edge_data(source, unit, {"weight": 0.0, "second_order": False})
                strongest = max(weight, known["weight"], key=abs)
                graph.add_edge(
                    source, unit, weight=strongest, second_order=is_product or known["second_order"]
                )
            sources = nodes[-layer.width :]
        return graph


def _live_units(layer: Layer | GraphLayer, wanted: np.ndarray) -> np.ndarray:
    live = np.append(np.zeros(layer.units - layer.width, bool), wanted)
    if isinstance(layer, GraphLayer):
        newest = live
        for _ in range(layer.units if layer.remembers else layer.ticks - 1):
            newest = layer.links[:, newest].any(axis=1) & ~live
            live = live | newest
    return live


def _in_products(layer: Layer | GraphLayer) -> np.ndarray:
    """For each input and unit, the largest weight of the products that the input is in."""
    largest = np.zeros_like(layer.weights)
    if isinstance(layer, Layer) and layer.pairs is not None and layer.pair_weights is not None:
        for inputs in layer.pairs.T:
            np.maximum.at(largest, inputs, np.abs(layer.pair_weights))
    return largest


def _links(
    layer: Layer | GraphLayer, sources: list[Any], nodes: list[Any], live: np.ndarray
) -> Iterator[Any]:
    blocks = [(sources, layer.weights, False), (sources, _in_products(layer), True)]
    if isinstance(layer, GraphLayer):
        blocks.append((nodes, layer.links, False))
    for origins, weights, is_product in blocks:
        for origin, unit in np.argwhere(weights * live):
            yield origins[origin], nodes[unit], float(weights[origin, unit]), is_product


def _names(network: Network) -> list[list[str]]:
    taken, prefix = {column.name for column in network.encoding.columns}, "u"
    while any(name.startswith(prefix) and name[len(prefix) :].isdecimal() for name in taken):
        prefix += "u"
    names = [f"{prefix}{count + 1}" for count in range(network.n_hidden_units)]
    if network.classes is not None:
        names += [f"score({label!r})" for label in network.classes.tolist()[-network.layers[-1].width :]]
    elif len(network.outputs) == 1:
        names.append("prediction")
    else:
        names += [f"prediction_{at}" for at in range(len(network.outputs))]
    ends = np.cumsum([layer.units for layer in network.layers])
    return [names[end - layer.units : end] for layer, end in zip(network.layers, ends, strict=True)]
