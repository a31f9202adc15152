"""A few rules that cannot be met together.

Any plan breaks a rule of every conflict. So the rules that the plans found so far break are made hard, and all others
soft, until the hard ones cannot be met. Then each is left out in turn, to see whether the rest still cannot.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from metanneal import Result, anneal
from metanneal_modeling.analysis.amounts import Amounts
from metanneal_modeling.analysis.monotonicity import may_gain_by_rising
from metanneal_modeling.expressions.evaluation import Evaluator
from metanneal_modeling.expressions.nodes import Node, in_order
from metanneal_modeling.goal import Goal
from metanneal_modeling.plans import Plan
from metanneal_modeling.rules import Rule, excess_of, total_of, violations_of
from metanneal_modeling.running import Task
from metanneal_modeling.statement import Statement

_SHARE_OF_A_SEARCH, _FEWEST_STEPS, _MOST_ROUNDS = 0.12, 20_000, 10
"""Of the run's own steps."""
_MOST_ADDED, _STEPS_FOR_A_PROOF = 2, 500_000
_MOST_PLANS, _MOST_WORK = 5000, 20_000_000
"""That a proof by enumeration may try, and the elements that it may compute."""


class Conflict(NamedTuple):
    names: list[str]
    """Empty if none was found."""
    is_proved: bool = False
    has_found_a_plan: bool = False


def never_met(rules: Sequence[Rule]) -> list[str]:
    """The rules that the variables' bounds alone rule out."""
    amounts = Amounts(for_search=False, with_tolerance=True)
    return [each.name for each in rules if (amounts.of((each.condition, False)).low > 0).any()]


def conflict_in(statement: Statement, result: Result) -> Conflict:
    share = 0.4 if result.stop_reason == "proof" else _SHARE_OF_A_SEARCH  # A proof ends a run early.
    search = _Search(statement, max(int(share * result.steps), _FEWEST_STEPS), result.state)
    broken, hard = search.broken(), list[str]()
    if impossible := never_met(search.rules(broken)):
        return Conflict(impossible[:1], is_proved=True)
    # The rules that the run had to weigh most are the likeliest members.
    broken.sort(key=lambda name: -np.max(result.constraint_weights.get(name, 0), initial=0))
    for _ in range(_MOST_ROUNDS):
        hard += broken[:_MOST_ADDED]
        broken = search.broken_under(hard, are_others_soft=True)
        if not broken or not set(broken).isdisjoint(hard):
            break
    if set(broken).isdisjoint(hard):
        return Conflict([], has_found_a_plan=not broken)
    for name in list(hard):
        rest = [each for each in hard if each != name]
        if rest and not search.has_met(rest):
            search.broken_under(rest, are_others_soft=False)
            hard = hard if search.has_met(rest) else rest
    rules = search.rules(hard)
    is_proved = _is_refuted(statement, rules, search.state) or (
        result.bound == math.inf and search.is_impossible(rules)
    )
    return Conflict(list(dict.fromkeys(each.name for each in rules)), is_proved)


class _Search:
    def __init__(self, statement: Statement, steps: int, state: np.ndarray) -> None:
        self.statement, self.steps, self.state = statement, steps, state
        self.broken_sets: list[list[str]] = []

    def rules(self, names: Sequence[str]) -> list[Rule]:
        return [each for each in self.statement.requirements if each.name in names]

    def broken(self) -> list[str]:
        violations = violations_of(self.statement.requirements, Plan(self.state))
        ranked = sorted(violations, key=lambda each: -each.amounts.astype(float).sum())
        self.broken_sets.append(list(dict.fromkeys(each.name for each in ranked)))
        return list(self.broken_sets[-1])

    def is_impossible(self, rules: Sequence[Rule]) -> bool:
        options = {"start": self.state, "target": 0, "seed": 0}
        result = Task.of(self.statement, None, rules).run(max(self.steps, _STEPS_FOR_A_PROOF), None, options)
        return result.bound == math.inf

    def has_met(self, names: Sequence[str]) -> bool:
        return any(set(names).isdisjoint(each) for each in self.broken_sets)

    def broken_under(self, hard: Sequence[str], are_others_soft: bool) -> list[str]:
        soft = [each for each in self.statement.requirements if are_others_soft and each.name not in hard]
        goal = Goal(total_of(excess_of(each.condition) for each in soft), (), 1) if soft else None
        problem = Task.of(self.statement, goal, self.rules(hard)).problem
        start = problem.space.with_fixed(self.state)
        self.state = anneal(problem, self.steps, start=start, target=0, seed=len(self.broken_sets)).state
        return self.broken()


def _is_refuted(statement: Statement, rules: Sequence[Rule], state: np.ndarray) -> bool:
    """Whether the rules read so few elements that all their values can be tried, and none will do."""
    amounts = Amounts(for_search=False, with_tolerance=True)
    roots: list[Node] = [amounts.of((each.condition, False)) for each in rules]
    nodes, cells, domains = in_order(roots), [], []
    for node in (each for each in nodes if each.op.variable):
        variable, (low, high) = node.op.variable, node.op.variable.flat_bounds()
        is_read = may_gain_by_rising(node, roots, roots).ravel() & np.isnan(statement.fixed[variable.cells])
        if is_read.any() and (
            variable.is_real or not variable.is_independent or (high - low).max() > _MOST_PLANS
        ):
            return False
        for element in np.flatnonzero(is_read)[:_MOST_PLANS]:
            values = range(low[element], high[element] + 1)
            cells.append(variable.first + element)
            domains.append(
                [each for each in values if variable.allowed is None or variable.allowed[element, each]]
            )
    count = math.prod(map(len, domains))
    if (
        count > _MOST_PLANS
        or len(cells) >= _MOST_PLANS
        or count * sum(node.size + 100 for node in nodes) > _MOST_WORK
    ):
        return False
    evaluate, tried = Evaluator([*roots, *(each.condition for each in rules)]), state.copy()
    for combination in itertools.product(*domains):
        tried[cells] = combination
        found = evaluate(tried)
        if all(
            (holds | (excess <= 0)).all() for excess, holds in zip(found, found[len(rules) :], strict=False)
        ):
            return False
    return True
