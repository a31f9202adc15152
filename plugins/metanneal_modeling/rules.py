"""Hard and soft rules, and by how much a plan breaks them."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal_modeling.analysis.amounts import Amounts
from metanneal_modeling.expressions.evaluation import Evaluator
from metanneal_modeling.expressions.nodes import Node
from metanneal_modeling.labels.meaning import Meaning, text_of
from metanneal_modeling.operations.elementwise import elementwise
from metanneal_modeling.operations.reduce import reduced
from metanneal_modeling.plans import Plan

_LISTED_ELEMENTS = 5


class Rule(NamedTuple):
    name: str
    condition: Node
    meaning: Meaning | None = None
    cost: Node | None = None
    """Of each element, if it is soft."""

    def labels_at(self, indices: np.ndarray) -> list[tuple[Any, ...]]:
        if self.meaning is None or not self.meaning.is_declared:
            return list(map(tuple, indices.tolist()))
        columns = [
            column.tolist() if not axis or axis.index is None else list(axis.index[column])
            for axis, column in zip(self.meaning.axes, indices.T, strict=True)
        ]
        return list(zip(*columns, strict=True))


def excess_of(condition: Node) -> Node:
    """By how much each element is broken. A broken comparison of choices counts 1, since they have no order."""
    return elementwise("maximum", Amounts(for_search=True, with_tolerance=False).of((condition, False)), 0)


def total_of(arrays: Iterable[Node]) -> Node:
    return functools.reduce(functools.partial(elementwise, "add"), [reduced("sum", each) for each in arrays])


def bracketed(labels: Sequence[Any]) -> str:
    return f"[{', '.join(map(text_of, labels))}]"


@attrs.frozen(eq=False)
class Violation:
    """One `require` that the solution breaks."""

    name: str
    indices: np.ndarray
    """One row for each broken element of the condition, as from `np.argwhere`."""
    amounts: np.ndarray
    """For each of them, the least change that would meet it. Times are in minutes."""
    labels: list[tuple[Any, ...]]
    """For each of them, its labels, or its indices where there are none."""

    def __str__(self) -> str:
        if not self.indices.shape[1]:
            return f"{self.name}: by {self.amounts[0]:.6g}"
        worst = np.sort(np.argsort(-self.amounts.astype(float), kind="stable")[:_LISTED_ELEMENTS])
        elements = ", ".join(f"{bracketed(self.labels[at])} by {self.amounts[at]:.6g}" for at in worst)
        others = len(self.amounts) - _LISTED_ELEMENTS
        if others > 0:
            elements += f", and {others:,} more; {self.amounts.sum():.6g} in all"
        return f"{self.name}: {elements}"


def violation_of(rule: Rule, is_broken: np.ndarray, amounts: np.ndarray) -> Violation:
    indices = np.argwhere(is_broken)
    return Violation(rule.name, indices, amounts[is_broken], rule.labels_at(indices))


def violations_of(rules: Sequence[Rule], plan: Plan) -> tuple[Violation, ...]:
    holding = Evaluator([each.condition for each in rules])(*plan)
    doubtful = [(each, holds) for each, holds in zip(rules, holding, strict=True) if not holds.all()]
    ways = [Amounts(for_search=False, with_tolerance=each) for each in (True, False)]
    values = Evaluator([way.of((each.condition, False)) for each, _ in doubtful for way in ways])(*plan)
    return tuple(
        violation_of(each, is_broken, amounts)
        for (each, holds), excess, amounts in zip(doubtful, values[::2], values[1::2], strict=True)
        if (is_broken := ~(holds | np.less_equal(excess, 0))).any()
    )
