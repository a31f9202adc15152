"""The paper's inner loop, which stays at each temperature until the chain has settled there."""

import functools
import math
from typing import Any

import attrs
import joblib
import numpy as np

from metanneal import Problem, Result, anneal, use
from metanneal.errors import InputError
from metanneal.parts import Schedule, check_whole, clock, resolve
from metanneal_constructive.published_method.moves import CrossPoint

_TEMPERATURES = 20
_QUIET_SHARE = 1 / 32
"""Of the budget: so many steps without a new low are a steady state. All the temperatures then about fill it."""
_UNLIMITED = 2**50


def anneal_to_steady_states(
    problem: Problem,
    *,
    steps: int | None,
    seconds: float | None,
    schedule: Any,
    chains: int,
    n_jobs: int | None,
    seed: Any,
    **settings: Any,
) -> Result:
    """Like `anneal`, by one run of it at each temperature."""
    temperatures = _temperatures(problem, schedule)
    # Each run sees a constant temperature, so the range limiter must be told which was the first.
    limited = CrossPoint(temperatures[0])
    moves = [(limited if move == CrossPoint() else move, weight) for move, weight in problem.weighted_moves]
    problem = attrs.evolve(problem, moves=moves)
    most = _UNLIMITED if steps is None else check_whole("steps", steps)
    budget = most if steps is not None else problem.costs[0][0].default_steps(problem.space) or 20_000
    run = functools.partial(anneal, problem, patience=math.ceil(max(budget * _QUIET_SHARE, 1)), **settings)
    seed = run(steps=0, seed=seed, n_jobs=n_jobs).seed
    results = joblib.Parallel(n_jobs, prefer="threads")(
        joblib.delayed(_chain)(run, temperatures, most, seconds, np.random.default_rng([seed, number]))
        for number in range(chains)
    )
    return Result.of_chains(results, seed=seed)


def _chain(run: Any, temperatures: list[float], most: int, seconds: float | None, seeds: Any) -> Result:
    began, latest = clock(), {"start": None}
    stages: list[Result] = []
    for temperature in temperatures:
        left = most - sum(stage.steps for stage in stages)
        at_this = functools.partial(
            run,
            seconds=None if seconds is None else max(began + seconds - clock(), 0),
            schedule=use("constant", temperature=temperature),
            start=latest["start"],
            seed=int(seeds.integers(2**62)),
        )
        # Under a budget that could be spent the callback would come a thousand times, and not just at the end.
        result = at_this(steps=_UNLIMITED, callback=lambda event: latest.update(start=event.state))
        if result.steps > left:
            result = at_this(steps=left)
        stages.append(result)
        if result.stop_reason != "patience":
            break
    return Result.of_stages(stages)


def _temperatures(problem: Problem, schedule: Any) -> list[float]:
    suggested: Any = problem.costs[0][0].default_schedule(problem.space)
    chosen = suggested if schedule == "auto" else resolve(schedule, "schedules")
    if isinstance(chosen, Schedule) and hasattr(suggested, "end"):
        chosen = chosen.calibrated(suggested.start, suggested.end)
    if not isinstance(chosen, Schedule) or chosen.needs_calibration():
        raise InputError("The steady inner loop needs a schedule such as use('geometric', start=2, end=0.1).")
    return chosen.temperatures(np.arange(1.0, _TEMPERATURES + 1), np.linspace(0, 1, _TEMPERATURES)).tolist()
