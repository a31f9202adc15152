"""The step of a scan as the source of one scalar function, and the kernel that calls it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from metanneal_modeling.expressions.nodes import Node
from metanneal_modeling.expressions.tables import compact
from metanneal_modeling.operations.keys import Slot
from metanneal_modeling.program.terms import CONVERSIONS


class StepKernel(NamedTuple):
    function: Any
    tables: tuple[np.ndarray, ...]
    inputs: tuple[np.ndarray, ...]

    def after(self, value: Any, origin: int, destination: int, leg: int) -> Any:
        return self.function(self.tables, self.inputs, value, origin, destination, leg)


def source_of(nodes: Sequence[Any], known: Sequence[Node]) -> tuple[str, list[np.ndarray], np.ndarray | None]:
    """Constants are read from tables, so that the compiled code serves other data."""
    reads = ["value", "a", "b", *(f"inputs[{at}][u(leg)]" for at in range(len(known) - 3))]
    names = {node: CONVERSIONS[node.dtype].format(read) for node, read in zip(known, reads, strict=True)}
    lines, distances = ["def step(tables, inputs, value, a, b, leg):"], None
    tables: list[np.ndarray] = []
    for node in nodes:
        if node in names or node.shape:
            continue
        if node.op.is_elementwise:
            code = node.op.code(node.dtype).format(*(names[arg] for arg in node.args))
        else:
            table, indices = _table_and_indices(node, names)
            code = CONVERSIONS[node.dtype].format(f"tables[{len(tables)}][{', '.join(indices)}]")
            tables.append(compact(table))
            if set(node.args[1:]) == set(known[1:3]) and table.ndim == 2 and distances is None:
                distances = tables[-1] if node.args[1] is known[1] else tables[-1].T.copy()
        names[node] = f"v{len(lines)}"
        lines.append(f"    {names[node]} = {code}")
    result = CONVERSIONS["f" if nodes[-1].dtype == "f" else "i"].format(names[nodes[-1]])
    return "\n".join([*lines, f"    return {result}\n"]), tables, distances


def _table_and_indices(node: Any, names: dict[Node, str]) -> tuple[np.ndarray, list[str]]:
    if node.is_constant:
        return node.data.reshape(1), ["0"]
    table = node.args[0].data[tuple(slice(None) if item is Slot else item for item in node.op.key)]
    return table, [names[index] for index in node.args[1:]]
