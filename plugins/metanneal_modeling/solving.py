"""Anneals a model. Several objectives take turns: each is minimised while constraints hold the earlier ones."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from metanneal import Result
from metanneal.errors import InputError
from metanneal.parts import check_number, check_whole
from metanneal_modeling.expressions.nodes import range_of
from metanneal_modeling.goal import Goal
from metanneal_modeling.operations.elementwise import elementwise
from metanneal_modeling.plans import Plan
from metanneal_modeling.rules import Rule
from metanneal_modeling.running import FINAL_STOP_REASONS, Task, continuation_options
from metanneal_modeling.statement import Statement
from metanneal_modeling.tightening import tightened

_REAL_TIE = 1e-9
"""A real objective is held to within this share of its size."""
_GUIDED_SHARE = 4
"""A first turn that the second objective guides works on both, so it gets as much as this many others."""


def annealed(statement: Statement, steps: Any, seconds: Any, options: dict[str, Any]) -> Result:
    """After Ctrl-C, the exception's `result` holds the best so far."""
    goal = statement.goal
    if goal is None:
        return Task.first_of(statement).run(steps, seconds, options | {"target": 0})
    if options.get("target") is not None:
        options = options | {"target": goal.sign * check_number("target", options["target"])}
    stages = _Stages(statement, goal, steps, seconds, options)
    try:
        return stages.run() if goal.later else tightened(Task.first_of(statement), steps, seconds, options)
    except KeyboardInterrupt as interrupt:
        if goal.later and hasattr(interrupt, "result"):
            interrupt.result = stages.with_stage(interrupt.result)
        raise
    except InputError:
        # A checkpoint of release 0.2 holds one run with the whole budget, and all objectives in one number.
        if not stages.results and options.get("checkpoint") and Path(options["checkpoint"]).is_file():
            with suppress(InputError):
                whole = Task.first_of(statement)._replace(problem=statement.problem)
                return whole.run(steps, seconds, options)
        raise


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
        self.has_target = False

    def run(self) -> Result:
        level = 0
        for _ in self.shares:
            self.has_target = self.options.get("target") is not None and not level
            result = self.with_stage(self._stage(level))
            is_on_target = result.stop_reason == "target"
            if (
                result.stop_reason in FINAL_STOP_REASONS
                or is_on_target
                or self.steps == 0
                or result.bound == math.inf
            ):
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
        options = continuation_options(options, done, self.best) if done else options
        if not level:
            return tightened(Task.first_of(statement), steps, seconds, options)
        rules = [*statement.requirements, *self._limits_on_earlier(level)]
        return tightened(Task.of(statement, Goal(objective, (), goal.sign), rules), steps, seconds, options)

    def _limits_on_earlier(self, level: int) -> list[Rule]:
        goal, rules = self.goal, []
        values = self.statement.objectives(Plan(self.best.state))[:level]
        for number, (objective, value) in enumerate(zip(goal.objectives, values, strict=False), 1):
            limit = goal.sign * value + (_REAL_TIE * abs(value) if objective.dtype == "f" else 0)
            limit = limit if abs(limit) < 2**63 else float(limit)
            rules.append(
                Rule(f"objective {number}", elementwise("less_equal", goal.signed(objective), limit))
            )
        return rules

    def with_stage(self, result: Result) -> Result:
        """All stages so far as one run, whose cost and best cost are the first objective's."""
        self.results.append(result)
        if self.best is None or self._is_better(result, self.best):
            self.best = result
        first, sign = self.results[0], self.goal.sign
        cost = float(sign * self.statement.objectives(Plan(self.best.state))[0])
        whole = Result.of_stages(self.results, same_cost=False)
        best_cost = np.append(first.trace.best_cost, np.full(len(whole.trace) - len(first.trace), cost))
        stop_reason = self._stop_reason()
        return attrs.evolve(
            whole,
            state=self.best.state,
            answer=self.best.answer,
            cost=cost,
            violations=self.best.violations,
            trace=attrs.evolve(whole.trace, best_cost=best_cost),
            resumed_at=first.resumed_at,
            bound=cost if stop_reason == "proof" and self.best.feasible else first.bound,
            stop_reason=stop_reason,
        )

    def _stop_reason(self) -> str:
        """A turn that reaches the least value that the bounds allow has its proof too."""
        reasons = [each.stop_reason for each in self.results]
        if reasons[-1] in FINAL_STOP_REASONS or (reasons[-1] == "target" and self.has_target):
            return reasons[-1]
        is_settled = len(reasons) == len(self.shares) or self.results[0].bound == math.inf
        unproved = (each for each in reasons[::-1] if each not in ("proof", "target"))
        return next(unproved, "proof" if is_settled else "steps")

    def _is_better(self, one: Result, other: Result) -> bool:
        if not (one.feasible and other.feasible):
            return sum(one.violations.values()) <= sum(other.violations.values())
        for new, old in zip(
            *(self.statement.objectives(Plan(each.state)) for each in (one, other)), strict=True
        ):
            if abs(new - old) > (2 * _REAL_TIE * abs(old) if isinstance(old, float) else 0):
                return self.goal.sign * new < self.goal.sign * old
        return True
