"""The checks that the shipped parts pass, for the tests of your own."""

from typing import Any

import numpy as np

from metanneal.engine import Problem, anneal
from metanneal.parts import Cost, Schedule
from metanneal.parts.schedules import Constant

__all__ = ["check_problem"]


def check_problem(problem: Any, *, steps: int = 500, seed: int = 0, compiles: bool = True) -> None:
    """Raise `AssertionError` or `MetannealError`, naming the fault, unless a problem's parts keep their word.

    It takes a model too. Runs the chain at the problem's own temperatures and again so hot that it accepts
    nearly everything.

    - Every delta equals the difference of two full evaluations, and every undo is exact.
    - Neither proposing nor scoring edits the state, and no move leaves the space.
    - For a model's problem, that full evaluation is NumPy's, and each operation keeps to its shape and bounds.
    - The parts keep nothing from one run to the next.
    - Stopping a sum early changes no decision.
    - With `compiles`, they compile, and then give the same chain as when interpreted.
    """
    if callable(getattr(problem, "problem", None)):  # A model.
        problem = problem.problem()
    for schedule in ("auto", Constant(1e30)):
        _check_at(problem, schedule, steps, seed, compiles)


def _check_at(problem: Problem, schedule: Schedule | str, steps: int, seed: int, compiles: bool) -> None:
    settings: dict[str, Any] = {"steps": steps, "seed": seed, "schedule": schedule}
    checked = anneal(problem, check=True, trace="proposals", **settings)
    in_full = anneal(problem, trace="proposals", **settings)
    first, second = (anneal(problem, **settings) for _ in range(2))
    if compiles and not first.compiled:
        raise AssertionError(f"The problem ran interpreted: {first.why_interpreted}.")
    tolerance = max((cost.precision for cost, _ in problem.costs), default=Cost.precision)
    early = in_full, first
    if len(problem.weighted_moves) > 1 and in_full.moves != first.moves:
        # Stopping early saves work, and the mix of moves adapts to that.
        fixed: dict[str, Any] = {**settings, "adapt": False}
        early = anneal(problem, trace="proposals", **fixed), anneal(problem, **fixed)
    comparisons = [
        (first, second, "Two runs with one seed differ, so a part keeps state or draws from elsewhere."),
        (checked, in_full, "The compiled and the interpreted chain differ."),
        (*early, "Stopping early changes the chain, so a cost gives up before it is past the limit."),
    ]
    # Replicas make other steps than a single state, which a trace of proposals needs.
    for one, other, fault in comparisons if first.replicas is None else comparisons[:2]:
        costs = one.trace.cost[np.isin(one.trace.step, other.trace.step)]
        scale = np.abs(costs).max(initial=0, where=np.isfinite(costs))
        np.testing.assert_allclose(costs, other.trace.cost, rtol=0, atol=tolerance * scale, err_msg=fault)
