"""Decides whether a chain runs as replicas, and joins their kernel to the loop."""

from typing import Any

import numpy as np

from metanneal.engine.loop.best import Best
from metanneal.engine.loop.counters import NEVER
from metanneal.engine.loop.replicas import REVIEWED_AT, ReplicaStep, Resampling, review_interval
from metanneal.engine.problem import Problem
from metanneal.engine.settings import Settings
from metanneal.parts import Setup
from metanneal.parts.acceptance import Metropolis


class ReplicaSet:
    """One chain's replicas: the move's kernel for them, and the engine's own arrays."""

    def __init__(self, kernel: Any, settings: Settings, interval: int, last_step: int) -> None:
        self.kernel, self.interval, self.last_step = kernel, interval, last_step
        self.count = len(kernel.states())
        self.steps = np.array([min(interval, last_step), 0])
        self.resampling = Resampling(kernel, int(settings.adapt), np.zeros(2), np.zeros(self.count, np.int64))

    def step(self, refresh: Any, evaluate: Any, best: Best) -> ReplicaStep:
        return ReplicaStep(
            replicas=self.kernel,
            refresh=refresh,
            evaluate=evaluate,
            resampling=self.resampling,
            interval=self.interval,
            last_step=self.last_step,
            steps=self.steps,
            costs=np.zeros(self.count),
            best=best,
            counters=best.counters,
        )

    def were_reviewed_at(self, step: int) -> bool:
        return bool(self.steps[REVIEWED_AT] == step)


def replica_set(
    problem: Problem, settings: Settings, setup: Setup, generator: np.random.Generator
) -> ReplicaSet | None:
    """None unless the move has a kernel for replicas, and nothing in the run needs to see each step."""
    is_plain = (
        setup.sole_cost is not None
        and type(settings.acceptance) is Metropolis
        and settings.trace == "summary"
        and not (settings.check or settings.tempering)
    )
    if not is_plain:
        return None
    move, cost = problem.weighted_moves[0][0], setup.sole_cost
    is_default = settings.steps is None and settings.seconds is None
    # The default budget comes from the kernel itself, so it is taken to be long enough.
    kernel = move.replicas(
        cost, _least(NEVER if is_default else settings.steps, settings.patience), generator
    )
    if kernel is None:
        return None
    if settings.adapt and hasattr(kernel, "expect_resampling"):
        kernel.expect_resampling()
    if settings.start is not None or problem.start is not None:
        kernel.fill(setup.state)
    budget = kernel.default_steps if is_default else settings.steps
    interval = review_interval(setup.state.size, _least(budget, settings.patience))
    return ReplicaSet(kernel, settings, interval, NEVER if budget is None else budget)


def _least(*limits: int | None) -> int | None:
    return min((each for each in limits if each is not None), default=None)
