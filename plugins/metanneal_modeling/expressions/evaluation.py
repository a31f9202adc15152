"""Evaluates the graph in plain NumPy, which defines what every expression means."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from metanneal.parts import function_kernel
from metanneal_modeling.expressions.keys import filled_key
from metanneal_modeling.expressions.nodes import Node, in_order
from metanneal_modeling.expressions.operations import DTYPES, function_of


def added_into(size: int, bins: np.ndarray, weights: np.ndarray) -> np.ndarray:
    totals = np.zeros(size, weights.dtype)
    np.add.at(totals, *np.broadcast_arrays(bins, weights))
    return totals


def _applied(node: Node, rows: np.ndarray) -> list[float]:
    function = function_kernel(node.data, None)
    return [function.evaluate(row.copy()) for row in rows]


_MEANINGS: dict[str, Callable[..., Any]] = {
    "constant": lambda node: node.data,
    "elementwise": lambda node, *values: function_of(node.data)(*values),
    "view": lambda node, value: node.data(value),
    "concatenate": lambda node, *values: np.concatenate(values, node.data),
    "lookup": lambda node, table, *indices: table[filled_key(node.data, indices)],
    "reduce": lambda node, value: getattr(np, node.data[0])(value, axis=node.data[1]),
    "accumulate": lambda node, value: getattr(np, node.data).accumulate(value, axis=-1),
    "bincount": lambda node, bins, weights: added_into(node.size, bins, weights),
    "apply": _applied,
    "procedure": lambda node, *inputs: node.data.value(*inputs),
}


def value_of(node: Node, args: Sequence[np.ndarray]) -> np.ndarray:
    return np.asarray(_MEANINGS[node.op](node, *args), DTYPES[node.dtype])


class Evaluator:
    """The values of some nodes for any state."""

    def __init__(self, roots: Sequence[Node]) -> None:
        self.nodes = in_order(roots)  # First, so that pickling meets each node after its arguments.
        self.roots = roots

    def __call__(self, state: np.ndarray) -> list[np.ndarray]:
        values: dict[Node, np.ndarray] = {}
        with np.errstate(all="ignore"):
            for node in self.nodes:
                if node.op == "variable":
                    values[node] = node.data.value_in(state)
                else:
                    values[node] = value_of(node, [values[arg] for arg in node.args])
        return [values[root] for root in self.roots]
