"""A model's objective, and the one number that the engine minimises for it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from metanneal_modeling.expressions.bounds import range_of
from metanneal_modeling.expressions.building import cast, elementwise
from metanneal_modeling.expressions.evaluation import Evaluator
from metanneal_modeling.expressions.nodes import Node
from metanneal_modeling.variables import Variable

_REAL_TIE = 1e-9
"""Real objectives that differ by this share of their range count as tied."""


class Goal(NamedTuple):
    objective: Node
    tie_break: Node | None
    sign: int
    """1 to minimise, and -1 to maximise."""

    def cost(self, variables: Sequence[Variable]) -> Node:
        """The tie-break's whole range takes off less than the least difference between two objectives."""
        cost = self._signed(self.objective)
        if self.tie_break is None:
            return cost
        tie_break = self._signed(self.tie_break)
        low, high = _finite_range(tie_break, variables)
        room = (
            0.5 if cost.dtype == "i" else _REAL_TIE * (float(np.ptp(_finite_range(cost, variables))) or 1.0)
        )
        scaled = elementwise("multiply", elementwise("subtract", tie_break, high), room / (high - low or 1.0))
        return elementwise("add", cost, scaled)

    def _signed(self, node: Node) -> Node:
        node = cast(node, "i") if node.dtype == "b" else node
        return node if self.sign > 0 else elementwise("negative", node)


def _finite_range(node: Node, variables: Sequence[Variable]) -> tuple[float, float]:
    """Where no bounds can be inferred, as for `m.apply`, a wide margin around the values of random states."""
    low, high = range_of(node)
    if high - low < 2.0**63 or (node.dtype == "f" and np.isfinite(high - low)):
        return low, high
    rng, evaluate = np.random.default_rng(0), Evaluator([node])
    values = np.array(
        [evaluate(np.concatenate([each.random_values(rng) for each in variables]))[0] for _ in range(20)]
    )
    reach = 100 * float(np.abs(values[np.isfinite(values)]).max(initial=0) or 1)
    return -reach, reach
