"""A network's connections, and which of its units and columns reach an output."""

from collections.abc import Iterator
from itertools import compress
from typing import Any

import attrs
import numpy as np

from metanneal.learning.connections import in_products, live_parts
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
        return cls(network, _names(network), live_parts(network.layers)[1], network.used_columns)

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


def _links(
    layer: Layer | GraphLayer, sources: list[Any], nodes: list[Any], live: np.ndarray
) -> Iterator[Any]:
    blocks = [(sources, layer.weights, False), (sources, in_products(layer), True)]
    if isinstance(layer, GraphLayer):
        blocks.append((nodes, layer.links, False))
    for origins, weights, is_product in blocks:
        for origin, unit in np.argwhere(weights * live):
            yield origins[origin], nodes[unit], float(weights[origin, unit]), is_product


def _names(network: Network) -> list[list[str]]:
    taken, prefix = {column.name for column in network.encoding.columns}, "u"
    while any(name.startswith(prefix) and name[len(prefix) :].isdecimal() for name in taken):
        prefix += "u"
    hidden = sum(layer.units for layer in network.layers) - network.layers[-1].width
    names = [f"{prefix}{count + 1}" for count in range(hidden)]
    if network.classes is not None:
        names += [f"score({label!r})" for label in network.classes.tolist()[-network.layers[-1].width :]]
    elif len(network.outputs) == 1:
        names.append("prediction")
    else:
        names += [f"prediction_{at}" for at in range(len(network.outputs))]
    ends = np.cumsum([layer.units for layer in network.layers])
    return [names[end - layer.units : end] for layer, end in zip(network.layers, ends, strict=True)]
