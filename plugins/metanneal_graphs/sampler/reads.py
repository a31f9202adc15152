"""Independent reads of a QUBO: the last states of replicas that are never resampled. A step is a whole sweep."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import attrs
import numpy as np

import metanneal as ma
from metanneal.parts import Cost, simd
from metanneal_discrete import Bits
from metanneal_graphs.quadratic.costs import Qubo
from metanneal_graphs.quadratic.lanes import lane_terms
from metanneal_graphs.quadratic.replicas import Replicas
from metanneal_graphs.quadratic.sweep import Sweep
from metanneal_graphs.sampler.betas import Betas
from metanneal_graphs.sampler.lane_sweeps import equivalent_order, lane_sweeps
from metanneal_graphs.sampler.single_sweeps import single_sweeps

_ROUNDING_IN_TEMPERATURES = 1e-3
"""The most by which the largest field may be rounded, in units of the lowest temperature."""
_FLIPS_IN_A_BATCH, _BITS_IN_A_BATCH, _MOST_READS_IN_A_BATCH = 2**23, 2**17, 1024
"""Single reads share a run to share its overhead, while they fit the cache and an interrupt comes soon enough."""

NewReplicas = Callable[[np.random.Generator], Replicas]


@attrs.frozen(eq=False)
class _ReplicaSweep(Sweep):
    """A sweep that always runs as replicas, of which the first few may have given starts."""

    new_replicas: NewReplicas
    starts: np.ndarray

    def replicas(self, cost: Cost, steps: int | None, rng: np.random.Generator) -> Any:
        replicas = self.new_replicas(rng)
        if len(self.starts):
            replicas.fill(np.concatenate((self.starts, replicas.states()[len(self.starts) :])))
        return replicas


def batches_of_reads(
    cost: Qubo, count: int, starts: np.ndarray, schedule: Betas, is_gibbs: bool, is_random: bool, seed: Any
) -> Iterator[np.ndarray]:
    """Yield `count` states in all, as the rows of matrices. Those without a row in `starts` begin at random."""
    size, sweep, seeds = cost.edges.size, Sweep.of(cost), np.random.default_rng(seed)
    if not is_random:
        terms = lane_terms(*cost.terms, _ROUNDING_IN_TEMPERATURES * schedule.lowest_temperature)
        batch, in_lanes = simd.WIDE, partial(lane_sweeps, terms, equivalent_order(cost.terms[1]), is_gibbs)
    else:
        batch = min(_FLIPS_IN_A_BATCH // (size * schedule.sweeps + 1), _BITS_IN_A_BATCH // size)
        batch = min(max(batch, 1), _MOST_READS_IN_A_BATCH)
    for first in range(0, count, batch):
        wanted = min(batch, count - first)
        new_replicas = partial(single_sweeps, cost, wanted, is_gibbs, is_random) if is_random else in_lanes
        move = _ReplicaSweep(sweep.nodes, sweep.degrees, new_replicas, starts[first : first + wanted])
        problem = ma.Problem(space=Bits(size), moves=[move], cost=cost)
        states = ma.anneal(problem, schedule.sweeps, schedule=schedule, adapt=False, seed=seeds).replicas
        assert states is not None
        yield states[:wanted]
