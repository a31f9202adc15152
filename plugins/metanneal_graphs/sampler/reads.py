"""Independent reads of a QUBO: the last states of replicas that are never resampled. A step is a whole sweep."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import attrs
import numpy as np

import metanneal as ma
from metanneal.parts import Cost, simd
from metanneal_discrete import Bits
from metanneal_graphs.graph import Edges
from metanneal_graphs.quadratic.costs import Qubo
from metanneal_graphs.quadratic.lanes import lane_terms
from metanneal_graphs.quadratic.replicas import Replicas
from metanneal_graphs.quadratic.sweep import Sweep
from metanneal_graphs.sampler.betas import Betas
from metanneal_graphs.sampler.lane_sweeps import equivalent_order, lane_sweeps
from metanneal_graphs.sampler.single_sweeps import single_sweeps

_ROUNDING_IN_TEMPERATURES = 1e-3
"""The most by which the largest field may be rounded, in units of the lowest temperature."""
_PROPOSALS_IN_A_RUN = 2**21
"""A vector's count as one. So many outweigh a run's overhead, and still let an interrupt come soon."""
_TERMS_IN_A_RUN = 2**14
"""Nor are more reads put together than fit the processor's cache."""

NewReplicas = Callable[[np.random.Generator], Replicas]


@attrs.frozen(eq=False)
class _ReplicaSweep(Sweep):
    """A sweep that always runs as replicas, of which the first few may have given starts."""

    new_replicas: NewReplicas
    starts: np.ndarray

    def replicas(self, cost: Cost, steps: int | None, rng: np.random.Generator) -> Any:
        replicas = self.new_replicas(rng)
        if len(self.starts):
            states = replicas.states()
            states.flat[: self.starts.size] = self.starts
            replicas.fill(states)
        return replicas


def batches_of_reads(
    cost: Qubo, count: int, starts: np.ndarray, schedule: Betas, is_gibbs: bool, is_random: bool, seed: Any
) -> Iterator[np.ndarray]:
    """Yield `count` states in all, as the rows of matrices. Those without a row in `starts` begin at random."""
    size, couplings, seeds = cost.edges.size, len(cost.terms[1].weights), np.random.default_rng(seed)
    most_together = max(min(_PROPOSALS_IN_A_RUN // (size * schedule.sweeps + 1), _TERMS_IN_A_RUN // size), 1)
    resolution = _ROUNDING_IN_TEMPERATURES * schedule.lowest_temperature
    # Lanes sum a field for each proposal, whereas a single read only updates fields when it flips a bit.
    if is_random or count <= 1 + (couplings / size) ** 0.25:
        for first in range(0, count, most_together):
            together = min(most_together, count - first)
            new_replicas = partial(single_sweeps, cost, together, resolution, is_gibbs, is_random)
            yield _annealed(cost, new_replicas, starts[first : first + together], schedule, seeds)
        return
    vectors = math.ceil(count / simd.WIDE)
    runs = math.ceil(vectors / min(most_together, max(_TERMS_IN_A_RUN // (size + couplings), 1)))
    copies = math.ceil(vectors / runs)
    cost = _side_by_side(cost, copies)
    terms = lane_terms(*cost.terms, resolution)
    in_lanes = partial(lane_sweeps, terms, equivalent_order(cost.terms[1]), is_gibbs)
    for first in range(0, count, copies * simd.WIDE):
        states = _annealed(cost, in_lanes, starts[first : first + copies * simd.WIDE], schedule, seeds)
        yield states.reshape(-1, size)[: count - first]


def _side_by_side(cost: Qubo, copies: int) -> Qubo:
    """Unconnected copies of a small model, so that each lane holds several reads."""
    if copies == 1:
        return cost
    edges = cost.edges
    shifts = edges.size * np.arange(copies)[:, None]
    tails, heads = (edges.tails + shifts).ravel(), (edges.heads + shifts).ravel()
    return type(cost)(Edges(copies * edges.size, tails, heads, np.tile(edges.weights, copies), True))


def _annealed(
    cost: Qubo, new_replicas: NewReplicas, starts: np.ndarray, schedule: Betas, seeds: np.random.Generator
) -> np.ndarray:
    sweep = Sweep.of(cost)
    move = _ReplicaSweep(sweep.nodes, sweep.degrees, new_replicas, starts)
    problem = ma.Problem(space=Bits(cost.edges.size), moves=[move], cost=cost)
    states = ma.anneal(problem, schedule.sweeps, schedule=schedule, adapt=False, seed=seeds).replicas
    assert states is not None
    return states
