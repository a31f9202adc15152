"""What a plan's rules cost, which are tight, and what keeps each absent item or task out."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from metanneal_modeling.analysis.amounts import Amounts
from metanneal_modeling.analysis.structure import slopes_of
from metanneal_modeling.expressions.conditions import separate_conditions
from metanneal_modeling.expressions.evaluation import Evaluator
from metanneal_modeling.expressions.nodes import in_order, range_of
from metanneal_modeling.plans import Plan, plans_of
from metanneal_modeling.statement import Statement

_NEARLY = 1e-6
"""A comparison of reals is tight within this share of its sides."""
_WORK, _WORK_OF_A_NODE, _MOST_TRIES = 20_000_000, 300, 500
"""In elements, for all that is left out together. Each gets at least one try."""
Elements = list[tuple[Any, ...]]


class Absence(NamedTuple):
    variable: str
    label: Any
    rules: list[str]
    """Each place that was tried breaks one of these. None if some place breaks no rule."""
    rise: Any
    """If so, by how much the first objective would get worse at the best such place."""


def paid_elements(statement: Statement, plan: Plan) -> dict[str, Elements]:
    found: dict[str, Elements] = {}
    costs = Evaluator([each.cost for each in statement.preferences if each.cost])(*plan)
    for rule, cost in zip(statement.preferences, costs, strict=True):
        found.setdefault(rule.name, []).extend(rule.labels_at(np.argwhere(cost > 0)))
    return found


def tight_elements(statement: Statement, plan: Plan) -> dict[str, Elements]:
    """Of the inequalities that could have room to spare, those that have none."""
    amounts, found = Amounts(for_search=False, with_tolerance=False), dict[str, Elements]()
    parts = [
        (rule, part[0], measure)
        for rule in statement.requirements
        for part in separate_conditions(rule.condition)
        if part[0].op.relation(part[0]) and range_of(measure := amounts.of(part))[0] < 0
    ]
    values = Evaluator([node for _, comparison, measure in parts for node in (measure, *comparison.args)])(
        *plan
    )
    for (rule, _, node), amount, left, right in zip(
        parts, values[::3], values[1::3], values[2::3], strict=True
    ):
        room = _NEARLY * np.minimum(abs(left), abs(right)) if node.dtype == "f" else 0
        if len(indices := np.argwhere((abs(amount) <= room) & np.isfinite(room) & (node.low < 0))):
            own = rule if node.shape == rule.condition.shape else rule._replace(meaning=None)
            found.setdefault(rule.name, []).extend(own.labels_at(indices))
    return found


def absences(statement: Statement, plan: Plan) -> list[Absence]:
    goal = statement.goal
    slopes = slopes_of(goal.guiding_cost()) if goal else {}
    absent = [
        (variable.name, *each)
        for variable, handle in statement.handles.items()
        for each in plans_of(variable).absences(handle, plan, slopes)
    ]
    nodes = in_order(
        [each.condition for each in statement.requirements] + list(goal.objectives[:1] if goal else ())
    )
    work = sum(_WORK_OF_A_NODE + node.size for node in nodes if not node.is_constant)
    tries = min(max(_WORK // (work * len(absent) + 1), 1), _MOST_TRIES)
    judge = _Judge(statement, Plan(plan.state))
    return [
        Absence(name, label, *judge.verdict(itertools.islice(states, tries)))
        for name, label, states in absent
    ]


class _Judge:
    def __init__(self, statement: Statement, plan: Plan) -> None:
        self.statement, self.state = statement, plan.state
        self.excess = self._excess(plan)
        self.objectives = statement.objectives(plan)

    def _excess(self, plan: Plan) -> dict[str, float]:
        excess: dict[str, float] = {}
        for each in self.statement.violations(plan):
            excess[each.name] = excess.get(each.name, 0) + float(each.amounts.astype(float).sum())
        return excess

    def verdict(self, states: Iterator[np.ndarray]) -> tuple[list[str], Any]:
        statement, sets, rises = self.statement, list[frozenset[str]](), []
        for state in states:
            excess = self._excess(Plan(state))
            broken = [name for name, amount in excess.items() if amount > self.excess.get(name, 0)]
            is_moved = (state != statement.fixed)[~np.isnan(statement.fixed)].any()
            sets.append(frozenset(broken + ["m.fix"] * bool(is_moved)))
            if not sets[-1]:
                goal = statement.goal
                rises.append(
                    goal.sign * (statement.objectives(Plan(state))[0] - self.objectives[0]) if goal else 0
                )
        least = [each for each in set(sets) if not any(other < each for other in set(sets))]
        return sorted(set().union(*least)), min(rises, default=None)
