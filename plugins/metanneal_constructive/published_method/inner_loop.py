"""The paper's inner loop, which stays at each temperature until the cost stops improving."""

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
_PATIENCE_SHARE = 1 / 32
"""A temperature ends after this share of the budget without a new best. Together they then about fill it."""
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
    """Like `anneal`, but calls it once for each temperature."""
    temperatures = _temperatures(problem, schedule)
    # Each run sees a constant temperature, so `cross_point` must be told the first one to scale its range.
    limited = CrossPoint(temperatures[0])
    moves = [(limited if move == CrossPoint() else move, weight) for move, weight in problem.weighted_moves]
    problem = attrs.evolve(problem, moves=moves)
    max_steps = _UNLIMITED if steps is None else check_whole("steps", steps)
    budget = max_steps if steps is not None else problem.costs[0][0].default_steps(problem.space) or 20_000
    run = functools.partial(anneal, problem, patience=math.ceil(max(budget * _PATIENCE_SHARE, 1)), **settings)
    seed = run(steps=0, seed=seed, n_jobs=n_jobs).seed
    results = joblib.Parallel(n_jobs, prefer="threads")(
        joblib.delayed(_chain)(run, temperatures, max_steps, seconds, np.random.default_rng([seed, number]))
        for number in range(chains)
    )
    return Result.of_chains(results, seed=seed)


def _chain(run: Any, temperatures: list[float], max_steps: int, seconds: float | None, seeds: Any) -> Result:
    began, latest = clock(), {"start": None}
    stages: list[Result] = []
    for temperature in temperatures:
        left = max_steps - sum(stage.steps for stage in stages)
        run_stage = functools.partial(
            run,
            seconds=None if seconds is None else max(began + seconds - clock(), 0),
            schedule=use("constant", temperature=temperature),
            start=latest["start"],
            seed=int(seeds.integers(2**62)),
        )
        # With unlimited steps the callback runs only at the end. A real budget would call it a thousand times.
        result = run_stage(steps=_UNLIMITED, callback=lambda event: latest.update(start=event.state))
        if result.steps > left:
            result = run_stage(steps=left)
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
