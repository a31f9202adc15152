"""All that a model states at one moment, and the problems that are made of it."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from metanneal import Problem
from metanneal_modeling.assembly import Assembled, assembled
from metanneal_modeling.expressions.evaluation import Evaluator
from metanneal_modeling.goal import Goal
from metanneal_modeling.plans import Plan, Record, plans_of
from metanneal_modeling.rules import Rule, Violation, violations_of
from metanneal_modeling.search.cost import INFINITE_COST
from metanneal_modeling.stand_ins import Damped
from metanneal_modeling.variables import VariableKind

Starts = Mapping[VariableKind, Record | np.ndarray]
"""For some variables, a record or their cells."""


@attrs.frozen(eq=False, slots=False)
class Statement:
    handles: Mapping[VariableKind, Any]
    fixed: np.ndarray
    """A value or NaN for each cell."""
    starts: Starts
    goal: Goal | None
    requirements: Sequence[Rule]
    preferences: Sequence[Rule]

    @functools.cached_property
    def _whole(self) -> Assembled:
        return self._with_starts(*assembled(self.handles, self.goal, self.requirements, self.fixed))

    @property
    def problem(self) -> Problem:
        """With all objectives in one number."""
        return self._whole.problem

    @functools.cached_property
    def first_stage(self) -> Assembled:
        """With the first objective alone, unless the second guides it."""
        if not self.goal or not self.goal.later or self.goal.is_guided_by_next():
            return self._whole
        alone = self.goal._replace(later=())
        return self._with_starts(*assembled(self.handles, alone, self.requirements, self.fixed, self.goal))

    def _with_starts(self, problem: Problem, damping: Damped | None) -> Assembled:
        if self.starts:
            state, given = self.state_from(self.starts, problem), np.full(len(self.fixed), np.nan)
            for each in self.handles:
                if each in self.starts or each.is_added_by_model:
                    given[each.cells] = state[each.cells]
            problem = Problem(space=attrs.evolve(problem.space, given_start=given), cost=problem.cost)
        return Assembled(problem, damping)

    def state_from(self, starts: Starts, problem: Problem) -> np.ndarray:
        space = problem.space
        state = space.start(np.random.default_rng(0))
        for variable in self.handles:
            if isinstance(start := starts.get(variable), np.ndarray):
                state[variable.cells] = start
            elif start is not None:
                plans_of(variable).place(state, start, space.guides[variable.name])
            state[variable.cells] = variable.with_fixed(state[variable.cells], self.fixed[variable.cells])
        return state

    def objectives(self, plan: Plan) -> tuple[Any, ...]:
        return tuple(each.item() for each in Evaluator(self.goal.objectives)(*plan)) if self.goal else ()

    def violations(self, plan: Plan) -> tuple[Violation, ...]:
        found = violations_of(self.requirements, plan)
        if self.goal and not self.goal.sign * Evaluator([self.goal.objective])(*plan)[0].item() < math.inf:
            found += (Violation(INFINITE_COST, np.zeros((1, 0), int), np.array([math.inf]), [()]),)
        return found

    def costs(self, plan: Plan) -> dict[str, Any]:
        costs = dict.fromkeys((each.name for each in self.preferences), 0)
        values = Evaluator([each.cost for each in self.preferences if each.cost])(*plan)
        for rule, value in zip(self.preferences, values, strict=True):
            costs[rule.name] += np.asarray(value.sum()).item()
        return costs
