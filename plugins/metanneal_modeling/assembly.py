"""Turns a model's variables, goal and constraints into a problem for the engine."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal import Problem
from metanneal_modeling.analysis.amounts import Amounts
from metanneal_modeling.analysis.overflow import widened
from metanneal_modeling.expressions.conditions import Condition, separate_conditions
from metanneal_modeling.expressions.data import constant
from metanneal_modeling.expressions.evaluation import Evaluator, checked_value_of, value_of
from metanneal_modeling.goal import Goal
from metanneal_modeling.linear.quadratic import quadratic_form
from metanneal_modeling.linear.rows import equalities_in, inequalities_in
from metanneal_modeling.program.program import program_of
from metanneal_modeling.rules import Rule
from metanneal_modeling.search.cost import ModelCost
from metanneal_modeling.search.first_scale import least_broken_share
from metanneal_modeling.search.move_choice import offered_moves, suitable_moves
from metanneal_modeling.search.neighbours import neighbours_in
from metanneal_modeling.search.reach import reach_of
from metanneal_modeling.search.space import ModelSpace
from metanneal_modeling.stand_ins import Damped, with_finite_data
from metanneal_modeling.variables import VariableKind


class Assembled(NamedTuple):
    problem: Problem
    damping: Damped | None
    """How its cost shrinks huge objectives."""


def assembled(
    handles: Mapping[VariableKind, Any],
    goal: Goal | None,
    requirements: Sequence[Rule],
    fixed: np.ndarray,
    guiding: Goal | None = None,
) -> Assembled:
    """`fixed` has a value or NaN for each cell. Moves are guided by `guiding`, or else by `goal`."""
    variables = tuple(handles)
    cost, damping = goal.search_cost(variables) if goal else (constant(0), None)
    by_name: dict[str, list[Condition]] = {}
    for rule in requirements:
        by_name.setdefault(rule.name, []).extend(separate_conditions(rule.condition))
    conditions = [each for parts in by_name.values() for each in parts]
    deriving = Amounts(for_search=True, with_tolerance=True)
    searched = widened([cost, *with_finite_data(list(map(deriving.of, conditions)))])
    rows = iter(searched[1:])
    amounts = {name: [next(rows) for _ in parts] for name, parts in by_name.items()}
    program = program_of(searched[0], amounts, len(fixed))
    evaluator, unchecked = Evaluator(searched, checked_value_of), Evaluator(searched, value_of)
    guiding = guiding or goal
    objective, cost = goal.objective if goal else cost, guiding.guiding_cost() if guiding else cost
    operations = {id(node.op): node.op for node in evaluator.nodes}.values()
    drawings = (each.drawing(handle) for each, handle in handles.items())
    space = ModelSpace(
        variables=variables,
        fixed=fixed,
        given_start=np.full(len(fixed), np.nan),
        objective=objective,
        neighbours=neighbours_in(goal.objective, goal.sign < 0, variables) if goal else {},
        program=program,
        guides={each.name: each.guide(handle, cost, conditions) for each, handle in handles.items()},
        choose_moves=functools.partial(suitable_moves, offered_moves([*variables, *operations])),
        draw=next(filter(None, drawings), None),
        reach=reach_of(variables, fixed, unchecked),
        quadratic=quadratic_form(variables, searched[0], searched[1:]),
        equalities=equalities_in(variables, conditions),
        inequalities=inequalities_in(variables, conditions),
    )
    space = attrs.evolve(space, start_share=least_broken_share(space, unchecked))
    stated = Evaluator([goal.signed(goal.objective)]) if goal else None
    sign, is_damped = goal.sign if goal else 1, damping is not None
    # A checkpoint's cost may differ by this much, since stand-ins, tie-breaks and starts change between releases.
    has_own_start = (space.reach < np.inf or space.start_share < 1) and bool(program.functions)
    slack = np.inf if is_damped or has_own_start else 0.5 if goal and goal.later else 0.0
    problem = Problem(space=space, cost=ModelCost(program, evaluator, sign, stated, is_damped, slack))
    return Assembled(problem, damping)
