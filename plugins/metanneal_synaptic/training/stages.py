"""Runs the stages of a fit, and divides its step and time budgets among them."""

import math
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, NamedTuple

import attrs
import joblib
import numpy as np

import metanneal as ma
from metanneal.parts import check_whole, clock
from metanneal_synaptic.moves import Extrapolate, OneWeight
from metanneal_synaptic.spaces import Weights


class Stage(NamedTuple):
    """The planned size of one call of `anneal`."""

    rows: int
    sweeps: float
    """The number of proposals for each weight."""


@attrs.define(kw_only=True)
class StageRunner:
    """Calls `anneal` for each stage, passing `options` unchanged, and collects the results."""

    moves: Any
    scales_step_size: bool
    adds_extrapolation: bool
    steps: int | None
    seconds: float | None
    seeds: np.random.Generator
    options: dict[str, Any]
    curve: Any
    began: float = attrs.field(factory=clock)
    _planned: list[Stage] = attrs.field(factory=list, init=False)
    _steps_per_sweep: float | None = attrs.field(default=None, init=False)
    _results: list[ma.Result] = attrs.field(factory=list, init=False)

    def plan(self, stages: Sequence[Stage]) -> None:
        """Divide the remaining steps and time among these stages."""
        self._planned = list(stages)
        if self.steps is not None:
            self._steps_per_sweep = (self.steps - self._steps_taken()) / sum(stage.sweeps for stage in stages)

    def _steps_taken(self) -> int:
        return sum(each.steps for each in self._results)

    def next_stage(
        self, space: Weights, cost: Any, start: Any, temperatures: tuple[float, float], move: Any = None
    ) -> np.ndarray:
        work = [stage.sweeps * (stage.rows + 200) for stage in self._planned]
        stage = self._planned.pop(0)
        steps = int(stage.sweeps * (space.size if self._steps_per_sweep is None else self._steps_per_sweep))
        schedule = ma.use("geometric", start=temperatures[0], end=temperatures[1])
        return self.run(space, cost, start, schedule, steps, work[0] / sum(work), move)

    def run(
        self,
        space: Weights,
        cost: Any,
        start: Any,
        schedule: Any,
        steps: int | None,
        time_share: float,
        move: Any = None,
    ) -> np.ndarray:
        result = ma.anneal(
            ma.Problem(space=space, start=start, moves=move or self._moves(space), cost=cost),
            steps=steps,
            seconds=None if self.seconds is None else time_share * self._seconds_left(),
            schedule=schedule,
            seed=self.seeds,
            callback=self._curve_callback(space),
            **self.options,
        )
        self._results.append(result)
        return result.state

    def _moves(self, space: Weights) -> Any:
        moves = self.moves
        if self.scales_step_size and isinstance(moves, OneWeight):
            rows = space.training_set.weights[: space.row_count].sum()
            moves = attrs.evolve(moves, step_size=2 / math.sqrt(rows + 4 * space.topology.sizes[0]))
        return [moves, Extrapolate(every=space.size + 1)] if self.adds_extrapolation else moves

    def _seconds_left(self) -> float:
        """The time left for each chain. The limit is for the whole fit, and chains may outnumber the jobs."""
        chains = check_whole("chains", self.options["chains"], 1)
        batches = math.ceil(chains / joblib.effective_n_jobs(self.options["n_jobs"]))
        return max((self.seconds or 0) - (clock() - self.began), 0) / batches

    def _curve_callback(self, space: Weights) -> Callable[[ma.Event], None] | None:
        """A callback that records the learning curve on every tenth call. A run calls it a thousand times."""
        curve, calls, taken = self.curve, count(1), self._steps_taken()

        def record(event: ma.Event) -> None:
            if curve and event.chain == 0 and next(calls) % 10 == 0:
                curve.record(taken + event.step, space.network(event.best_state))

        return record if curve else None

    def result(self) -> ma.Result:
        return ma.Result.of_stages(self._results, same_cost=False)
