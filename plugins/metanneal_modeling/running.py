"""One run of the engine on a model, with its exact solver."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal import Problem, Result, anneal, use
from metanneal.errors import InputError, InputTypeError
from metanneal_modeling.assembly import assembled
from metanneal_modeling.expressions.conditions import separate_conditions
from metanneal_modeling.expressions.data import constant
from metanneal_modeling.expressions.evaluation import Evaluator
from metanneal_modeling.goal import Goal
from metanneal_modeling.linear.program import LinearModel
from metanneal_modeling.plans import Plan
from metanneal_modeling.rules import Rule, violations_of
from metanneal_modeling.search.move_choice import chosen_moves
from metanneal_modeling.stand_ins import Damped
from metanneal_modeling.statement import Statement

_DEFAULT_SOLVER = "highs.solver"
FINAL_STOP_REASONS = "callback", "interrupted", "error"
"""Reasons to stop that also hold for the runs that would follow."""


def wants_plain_run(options: dict[str, Any]) -> bool:
    """Whoever picks moves, checks deltas or records proposals wants one plain run."""
    return bool(
        options.get("moves") is not None
        or options.get("check")
        or options.get("trace", "summary") != "summary"
    )


def continuation_options(
    options: dict[str, Any], done: Sequence[Result], best: Result, suffix: str = ""
) -> dict[str, Any]:
    """The options of a run that goes on from earlier ones."""
    options = options | {"start": best.state, "seed": done[0].seed}
    steps, callback = sum(each.steps for each in done), options.get("callback")
    if options.get("checkpoint") is not None:
        options["checkpoint"] = f"{options['checkpoint']}.{suffix}{len(done) + 1}"
    if callable(callback):
        options["callback"] = lambda event: callback(attrs.evolve(event, step=steps + event.step))
    return options


class Task(NamedTuple):
    """At most one objective, and the rules that hold meanwhile."""

    statement: Statement
    goal: Goal | None
    rules: Sequence[Rule]
    problem: Problem
    damping: Damped | None

    @staticmethod
    def first_of(statement: Statement) -> "Task":
        return Task(statement, statement.goal, statement.requirements, *statement.first_stage)

    @staticmethod
    def of(statement: Statement, goal: Goal | None, rules: Sequence[Rule]) -> "Task":
        parts = assembled(statement.handles, goal, rules, statement.fixed, statement.goal)
        return Task(statement, goal, rules, *parts)

    def run(self, steps: Any, seconds: Any, options: dict[str, Any]) -> Result:
        """`options` are those of `Model.solve`, with `target` as a cost to minimise."""
        problem, is_plain, options = self.problem, wants_plain_run(options), dict(options)
        moves, exact = options.pop("moves", None), options.pop("exact", None)
        if moves is not None:
            problem = Problem(space=problem.space, cost=problem.cost, moves=chosen_moves(moves))
        if self.damping and options.get("target") is not None:
            options["target"] = self.damping.number(options["target"])
        if not isinstance(exact, bool | str | None):
            raise InputTypeError(f"exact is True, False or the name of a solver, not {exact!r:.60}.")
        if exact or (exact is None and not is_plain):
            options["solver"] = use(exact if isinstance(exact, str) else _DEFAULT_SOLVER, model=self.linear())
        return anneal(problem, steps, seconds, **options)

    def linear(self) -> LinearModel:
        goal, statement = self.goal, self.statement
        cost = goal.signed(goal.objective) if goal else constant(0)
        conditions = [part for rule in self.rules for part in separate_conditions(rule.condition)]
        cost_of = functools.partial(self._cost_of, Evaluator([cost]))
        return LinearModel(tuple(statement.handles), statement.fixed, cost, conditions, cost_of)

    def _cost_of(self, evaluate: Evaluator, state: np.ndarray) -> float:
        try:
            self.problem.space.validate(state)
            cost = math.inf if violations_of(self.rules, Plan(state)) else float(evaluate(state)[0])
        except InputError:
            return math.inf
        return math.inf if math.isnan(cost) else cost
