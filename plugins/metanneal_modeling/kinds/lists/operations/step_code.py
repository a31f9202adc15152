"""The step of a scan as the source of one scalar function, and the kernel that calls it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from metanneal_modeling.expressions.nodes import Node, in_order
from metanneal_modeling.expressions.tables import compact, read_only
from metanneal_modeling.operations.keys import Slot
from metanneal_modeling.program.source import function_in
from metanneal_modeling.program.terms import CONVERSIONS


class Arguments(NamedTuple):
    """The nodes that stand for what a step is given. `leg` is the cell that it leaves."""

    values: Sequence[Node]
    a: Node
    b: Node
    leg: Node

    def all(self) -> list[Node]:
        return [*self.values, self.a, self.b, self.leg]


class StepKernel(NamedTuple):
    function: Any
    tables: tuple[np.ndarray, ...]
    inputs: tuple[np.ndarray, ...]

    def advance(self, carried: np.ndarray, origin: int, destination: int, leg: int) -> None:
        self.function(self.tables, self.inputs, carried, origin, destination, leg)


class StepCode(NamedTuple):
    source: str
    tables: Sequence[np.ndarray]
    distances: np.ndarray | None
    """A table that it reads at [a, b], if there is one."""

    def kernel(self, inputs: Sequence[np.ndarray] = ()) -> StepKernel:
        return StepKernel(function_in(self.source, "step"), tuple(map(read_only, self.tables)), tuple(inputs))


def code_for(results: Sequence[Any], arguments: Arguments, inputs: Sequence[Node] = ()) -> StepCode:
    """Constants are read from tables, so that the compiled code serves other data."""
    known, legs = [*arguments.all(), *inputs], {arguments.a, arguments.b}
    reads = [f"carried[{at}]" for at in range(len(results))] + ["a", "b", "leg"]
    reads += [f"inputs[{at}][u(leg)]" for at in range(len(inputs))]
    names = {node: CONVERSIONS[node.dtype].format(read) for node, read in zip(known, reads, strict=True)}
    lines, distances = ["def step(tables, inputs, carried, a, b, leg):"], None
    tables: list[np.ndarray] = []
    nodes: list[Any] = in_order(results, names.__contains__)
    for node in (each for each in nodes if not each.shape):
        if node.op.is_elementwise:
            code = node.op.code(node.dtype).format(*(names[arg] for arg in node.args))
        else:
            table, indices = _table_and_indices(node, names)
            code = CONVERSIONS[node.dtype].format(f"tables[{len(tables)}][{', '.join(indices)}]")
            tables.append(compact(table))
            if set(node.args[1:]) == legs and table.ndim == 2 and distances is None:
                distances = tables[-1] if node.args[1] is arguments.a else tables[-1].T.copy()
        names[node] = f"v{len(lines)}"
        lines.append(f"    {names[node]} = {code}")
    new = (CONVERSIONS["f" if each.dtype == "f" else "i"].format(names[each]) for each in results)
    lines.append(f"    {', '.join(reads[: len(results)])} = {', '.join(new)}\n")
    return StepCode("\n".join(lines), tables, distances)


def _table_and_indices(node: Any, names: dict[Node, str]) -> tuple[np.ndarray, list[str]]:
    if node.is_constant:
        return node.data.reshape(1), ["0"]
    table = node.args[0].data[tuple(slice(None) if item is Slot else item for item in node.op.key)]
    return table, [names[index] for index in node.args[1:]]
