"""Anneals a model. Several objectives take turns: each is minimised while constraints hold the earlier ones."""

import math
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from metanneal import Event, Problem, Result, anneal
from metanneal.errors import InputError
from metanneal.parts import check_number, check_whole
from metanneal_modeling.assembly import assembled
from metanneal_modeling.expressions.nodes import range_of
from metanneal_modeling.goal import Goal
from metanneal_modeling.operations.elementwise import elementwise
from metanneal_modeling.plans import Plan
from metanneal_modeling.rules import Rule
from metanneal_modeling.search.move_choice import chosen_moves
from metanneal_modeling.stand_ins import Damped
from metanneal_modeling.statement import Statement

_REAL_TIE = 1e-9
"""A real objective is held to within this share of its size."""
_GUIDED_SHARE = 4
"""A first turn that the second objective guides works on both, so it gets as much as this many others."""
_ENDS_OF_ALL = "callback", "interrupted", "error"


def annealed(statement: Statement, steps: Any, seconds: Any, options: dict[str, Any]) -> Result:
    """After Ctrl-C, the exception's `result` holds the best so far."""
    goal = statement.goal
    if goal is None:
        return _run(statement.first_stage, steps, seconds, options | {"target": 0})
    if options.get("target") is not None:
        options = options | {"target": goal.sign * check_number("target", options["target"])}
    if not goal.later:
        return _run(statement.first_stage, steps, seconds, options)
    stages = _Stages(statement, goal, steps, seconds, options)
    try:
        return stages.run()
    except KeyboardInterrupt as interrupt:
        if hasattr(interrupt, "result"):
            interrupt.result = stages.with_last(interrupt.result)
        raise
    except InputError:
        # A checkpoint of release 0.2 holds one run, with all objectives in one number.
        if not stages.results and options.get("checkpoint") and Path(options["checkpoint"]).is_file():
            with suppress(InputError):
                return _run((statement.problem, None), steps, seconds, options)
        raise


def _run(stage: tuple[Problem, Damped | None], steps: Any, seconds: Any, options: dict[str, Any]) -> Result:
    (problem, damping), options = stage, dict(options)
    if (moves := options.pop("moves", None)) is not None:
        problem = Problem(space=problem.space, cost=problem.cost, moves=chosen_moves(moves))
    if damping and options.get("target") is not None:
        options["target"] = damping.number(options["target"])
    return anneal(problem, steps, seconds, **options)


class _Stages:
    def __init__(
        self, statement: Statement, goal: Goal, steps: Any, seconds: Any, options: dict[str, Any]
    ) -> None:
        self.statement, self.goal, self.options = statement, goal, options
        self.steps = None if steps is None else check_whole("steps", steps, 0)
        self.seconds = None if seconds is None else check_number("seconds", seconds, at_least=0)
        self.shares = [_GUIDED_SHARE if goal.is_guided_by_next() else 1] + [1] * len(goal.later)
        self.results: list[Result] = []
        self.best: Any = None

    def run(self) -> Result:
        level = 0
        for _ in self.shares:
            result = self.with_last(self._stage(level))
            is_on_target = (
                self.results[-1].stop_reason == "target"
                and self.options.get("target") is not None
                and not level
            )
            if result.stop_reason in _ENDS_OF_ALL or is_on_target or self.steps == 0:
                break
            level += not self.statement.violations(Plan(result.state))
        return result

    def _stage(self, level: int) -> Result:
        statement, goal, options, done = self.statement, self.goal, dict(self.options), self.results
        objective = goal.objectives[level]
        if options.get("target") is None or level:
            least = range_of(goal.signed(objective))[0]
            options["target"] = least if math.isfinite(least) else None
        share, left = self.shares[len(done)], sum(self.shares[len(done) :])
        steps = self.steps and -(-(self.steps - sum(each.steps for each in done)) * share // left)
        seconds = self.seconds and max(self.seconds - sum(each.seconds for each in done), 0) * share / left
        if options.get("checkpoint") is not None:  # A resumed stage must be given just what it had.
            seconds = self.seconds and self.seconds * share / sum(self.shares)
            options["checkpoint"] = (
                f"{options['checkpoint']}.{len(done) + 1}" if done else options["checkpoint"]
            )
        if done:
            options |= {"start": self.best.state, "seed": done[0].seed}
            if callable(options.get("callback")):
                options["callback"] = _counting_from(sum(each.steps for each in done), options["callback"])
        if not level:
            return _run(statement.first_stage, steps, seconds, options)
        rules = [*statement.requirements, *self._holding(level)]
        alone = Goal(objective, (), goal.sign)
        return _run(
            assembled(statement.handles, alone, rules, statement.fixed, goal), steps, seconds, options
        )

    def _holding(self, level: int) -> list[Rule]:
        goal, rules = self.goal, []
        values = self.statement.objectives(Plan(self.best.state))[:level]
        for number, (objective, value) in enumerate(zip(goal.objectives, values, strict=False), 1):
            limit = goal.sign * value + (_REAL_TIE * abs(value) if objective.dtype == "f" else 0)
            limit = limit if abs(limit) < 2**63 else float(limit)
            rules.append(
                Rule(f"objective {number}", elementwise("less_equal", goal.signed(objective), limit))
            )
        return rules

    def with_last(self, result: Result) -> Result:
        """All stages so far as one run, whose cost and best cost are the first objective's."""
        self.results.append(result)
        if self.best is None or self._is_better(result, self.best):
            self.best = result
        first, sign = self.results[0], self.goal.sign
        cost = float(sign * self.statement.objectives(Plan(self.best.state))[0])
        whole = Result.of_stages(self.results, same_cost=False)
        best_cost = np.append(first.trace.best_cost, np.full(len(whole.trace) - len(first.trace), cost))
        return attrs.evolve(
            whole,
            state=self.best.state,
            answer=self.best.answer,
            cost=cost,
            violations=self.best.violations,
            trace=attrs.evolve(whole.trace, best_cost=best_cost),
            resumed_at=first.resumed_at,
        )

    def _is_better(self, one: Result, other: Result) -> bool:
        if not (one.feasible and other.feasible):
            return sum(one.violations.values()) <= sum(other.violations.values())
        for new, old in zip(
            *(self.statement.objectives(Plan(each.state)) for each in (one, other)), strict=True
        ):
            if abs(new - old) > (2 * _REAL_TIE * abs(old) if isinstance(old, float) else 0):
                return self.goal.sign * new < self.goal.sign * old
        return True


def _counting_from(steps: int, callback: Callable[[Event], Any]) -> Callable[[Event], Any]:
    return lambda event: callback(attrs.evolve(event, step=steps + event.step))
