"""Sweeps of one read after another, each of which can visit the variables in a random order of its own."""

import math
from typing import Any, NamedTuple

import numpy as np

from metanneal.parts import Random, unsigned
from metanneal_graphs.quadratic.costs import Qubo, add_couplings
from metanneal_graphs.quadratic.replicas import Replicas

_DRIFT = 1e-13
"""Roughly how far a field strays in a run, as a share of the largest weight."""
_NEVER_ACCEPTED = 37.0
"""Times the temperature. The chance of a larger rise is below the resolution of a uniform draw."""


class _RowStates(NamedTuple):
    """A row of bits and a row of local fields for each read."""

    bits: np.ndarray
    fields: np.ndarray
    are_fields_stale: np.ndarray
    cost: Any

    def sum_fields(self) -> None:
        for read in range(len(self.bits)):
            self.cost.sum_fields(self.bits[read], self.fields[read])
        self.are_fields_stale[0] = False

    def score(self, costs: np.ndarray) -> None:
        for read in range(len(costs)):
            costs[read] = self.cost.evaluate(self.bits[read])

    def read(self, replica: int, state: np.ndarray) -> None:
        for node in range(len(state)):
            state[node] = self.bits[unsigned(replica), node]

    def copy(self, ranking: np.ndarray, count: int) -> None:
        for rank in range(count):
            self.read(ranking[rank], self.bits[ranking[len(ranking) - 1 - rank]])
        self.are_fields_stale[0] = True

    def fill(self, states: np.ndarray) -> None:
        self.bits[:], self.are_fields_stale[0] = states, True

    def states(self) -> np.ndarray:
        return self.bits.copy()


class _SingleSweeps(NamedTuple):
    rows: _RowStates
    is_gibbs: int
    is_random: int
    sums_afresh: int
    """Whether each sweep does, because huge weights leave rounding errors in the fields that they pass through."""

    def step(self, temperature: float, rng: Random) -> bool:
        rows, size = self.rows, self.rows.bits.shape[1]
        if rows.are_fields_stale[0] or self.sums_afresh:
            rows.sum_fields()
        beta, too_high = 1 / temperature if temperature else math.inf, _NEVER_ACCEPTED * temperature
        for read in range(len(rows.bits)):
            bits, fields = rows.bits[read], rows.fields[read]
            for turn in range(size):
                node = rng.below(size) if self.is_random else turn
                change = 1.0 - 2.0 * bits[unsigned(node)]
                rise = change * fields[unsigned(node)]
                if rise < too_high and self.accepts(rise * beta, rng):
                    bits[unsigned(node)] ^= 1
                    add_couplings(rows.cost.couplings, node, change, fields)
        return True

    def accepts(self, rise: float, rng: Random) -> bool:
        """`rise` is in units of the temperature."""
        if rise <= 0:
            return not self.is_gibbs or rng.uniform() * (1 + math.exp(rise)) < 1
        draw = rng.uniform()
        # The first terms of the exponential's series already refuse most proposals.
        if draw * (self.is_gibbs + 1 + rise * (1 + rise * (1 / 2 + rise * (1 / 6)))) >= 1:
            return False
        return draw * (self.is_gibbs + math.exp(rise)) < 1


def single_sweeps(
    cost: Qubo, count: int, resolution: float, is_gibbs: bool, is_random: bool, rng: np.random.Generator
) -> Replicas:
    bits = rng.integers(2, size=(count, cost.edges.size), dtype=np.int8)
    rows = _RowStates(bits, np.zeros(bits.shape), np.ones(1, np.bool_), cost.local_fields())
    drifts = np.abs(cost.terms[1].weights).max(initial=0) * _DRIFT > resolution
    return Replicas(rows, _SingleSweeps(rows, int(is_gibbs), int(is_random), int(drifts)).step, 1, 1)
