"""Independent reads of a QUBO: the last states of replicas that are never resampled."""

from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

import metanneal as ma
from metanneal.parts import Cost, Schedule, simd
from metanneal_discrete import Bits
from metanneal_graphs.quadratic.costs import Qubo
from metanneal_graphs.quadratic.replicas import random_replicas
from metanneal_graphs.quadratic.sweep import Sweep


@attrs.frozen(eq=False)
class _ReplicaSweep(Sweep):
    """A sweep that always runs as replicas, of which the first few may have given starts."""

    is_gibbs: bool
    starts: np.ndarray

    def replicas(self, cost: Cost, steps: int | None, rng: np.random.Generator) -> Any:
        assert isinstance(cost, Qubo)
        replicas = random_replicas(cost.lane_terms, self.every_bit(), rng, self.is_gibbs)
        replicas.fill(self.starts)
        return replicas


def reads(
    cost: Qubo,
    count: int,
    starts: np.ndarray,
    sweeps: int,
    schedule: Schedule,
    is_gibbs: bool,
    seed: int | None,
) -> Iterator[np.ndarray]:
    """Yield `count` states. Those without a row in `starts` begin at random."""
    size, lanes, sweep = cost.edges.size, simd.WIDE, Sweep.of(cost)
    seeds = np.random.default_rng(seed)
    for first in range(0, count, lanes):
        move = _ReplicaSweep(sweep.nodes, sweep.degrees, is_gibbs, starts[first : first + lanes])
        problem = ma.Problem(space=Bits(size), moves=[move], cost=cost)
        states = ma.anneal(problem, sweeps * size, schedule=schedule, adapt=False, seed=seeds).replicas
        assert states is not None
        yield from states[: count - first]
