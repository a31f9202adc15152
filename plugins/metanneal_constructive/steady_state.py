"""The paper's inner loop, which stays at each temperature until the chain has settled there."""

from typing import Any

import attrs
import numpy as np

from metanneal import Problem, Result, anneal, use
from metanneal.errors import InputError
from metanneal.parts import Schedule, check_whole, clock, resolve
from metanneal_constructive.moves import CrossPoint

_TEMPERATURES = 20
_QUIET_SHARE = 1 / 32
"""Of the cost's default budget: so many steps without a new low count as a steady state."""
_UNLIMITED = 2**50


def anneal_to_steady_states(
    problem: Problem, *, steps: int | None, seconds: float | None, schedule: Any, seed: Any, **settings: Any
) -> Result:
    """One run at each temperature, from where the last one stopped. The trace is that of the best run."""
    temperatures, cost = _temperatures(problem, schedule), problem.costs[0][0]
    patience = max(int((cost.default_steps(problem.space) or 20_000) * _QUIET_SHARE), 10)
    # Each run sees a constant temperature, so the range limiter must be told which was the first.
    moves = [
        (CrossPoint(temperatures[0] or None) if move == CrossPoint() else move, weight)
        for move, weight in problem.weighted_moves
    ]
    problem, began = attrs.evolve(problem, moves=moves), clock()
    budget, spent = _UNLIMITED if steps is None else check_whole("steps", steps), 0
    runs: list[Result] = []
    latest: dict[str, Any] = {"start": None}
    for temperature in temperatures:
        run = anneal(
            problem,
            budget - spent,
            None if seconds is None else max(began + seconds - clock(), 0),
            schedule=use("constant", temperature=temperature),
            patience=patience,
            seed=runs[0].seed + len(runs) * 2**64 if runs else seed,
            callback=lambda event: latest.update(start=event.state),
            **latest,
            **settings,
        )
        runs, spent = [*runs, run], spent + run.steps
        if run.stop_reason != "patience":
            break
    best = min(runs, key=lambda each: each.cost)
    return attrs.evolve(
        best, steps=spent, seconds=clock() - began, seed=runs[0].seed, stop_reason=run.stop_reason
    )


def _temperatures(problem: Problem, schedule: Any) -> list[float]:
    chosen = (
        problem.costs[0][0].default_schedule(problem.space)
        if schedule == "auto"
        else resolve(schedule, "schedules")
    )
    if not isinstance(chosen, Schedule) or chosen.needs_calibration():
        raise InputError(
            "The steady inner loop needs temperatures: schedule=use('geometric', start=4, end=0.1)."
        )
    return chosen.temperatures(np.arange(1.0, _TEMPERATURES + 1), np.linspace(0, 1, _TEMPERATURES)).tolist()
