import functools
import math
from typing import NamedTuple

import attrs
import numba
import numpy as np
import pytest
from scipy.optimize import LinearConstraint, milp

import metanneal as ma
from metanneal.errors import MetannealWarning
from metanneal.parts import Cost, Move
from metanneal.testing import check_problem

RNG = np.random.default_rng(0)
VALUES, SIZES = RNG.integers(10, 100, (2, 30)).astype(float)
SPACE = ma.use("discrete.bits", size=30)


class SumKernel(NamedTuple):
    prices: np.ndarray
    offset: float
    error: float
    evaluations: np.ndarray

    def evaluate(self, state):
        self.evaluations[0] += 1
        return (self.prices * state).sum() + self.offset

    def delta_flip(self, state, position):
        return self.prices[position] * (1 - 2 * state[position]) - self.error


@attrs.frozen(eq=False)
class Sum(Cost):
    prices: np.ndarray
    offset: float = 0.0
    error: float = 0.0
    evaluations: np.ndarray = attrs.field(factory=lambda: np.zeros(1))

    def kernel(self, setup):
        return SumKernel(self.prices, self.offset, self.error, self.evaluations)


class EarlyKernel(NamedTuple):
    slack: float
    stops: np.ndarray

    def evaluate(self, state, limit):
        total = 0.0
        for position in range(len(state)):
            total += state[position] * (1 + position % 3)
            if total + self.slack > limit:
                self.stops[0] += 1
                return math.inf
        return total


@attrs.frozen(eq=False)
class Early(Cost):
    slack: float = 0.0
    stops: np.ndarray = attrs.field(factory=lambda: np.zeros(1))

    def kernel(self, setup):
        return EarlyKernel(self.slack, self.stops)


def flipping(cost, **more):
    return ma.Problem(space=SPACE, moves="discrete.flip", cost=cost, **more)


def test_a_weighted_sum_keeps_its_deltas():
    gain, load = Sum(VALUES), Sum(SIZES)
    result = ma.anneal(flipping({gain: -1, load: 0.8}), steps=50_000, seed=0)
    assert result.compiled
    assert result.cost == pytest.approx(np.minimum(0.8 * SIZES - VALUES, 0).sum())
    assert gain.evaluations[0] < 10


def test_a_delta_that_is_too_low_is_reported():
    problem = flipping(Sum(VALUES - 50, error=0.01))
    with pytest.warns(MetannealWarning, match="drifted"):
        result = ma.anneal(problem, steps=5000, seed=0)
    assert result.cost == (VALUES - 50) @ result.state
    with pytest.raises(ma.MetannealError, match="Sum's delta_flip"):
        ma.anneal(problem, steps=100, check=True)


def test_check_names_a_cost_or_a_move_that_edits_the_state():
    def sorting(state):
        state.sort()
        return 0

    class Meddler(Move):
        kind = "flip"

        def kernel(self, setup):
            return self

        def propose(self, state, now, rng):
            state[0] ^= 1
            return 1

    with pytest.raises(ma.MetannealError, match="sorting edited the state"):
        ma.anneal(flipping(sorting), steps=100, check=True, seed=0)
    with pytest.raises(ma.MetannealError, match="Meddler edited the state"):
        ma.anneal(ma.Problem(space=SPACE, moves=Meddler(), cost=sum), steps=100, check=True)


def test_a_sum_stops_early_without_changing_the_chain():
    cost = Early()
    ma.anneal(flipping(cost), steps=2000, trace="proposals")
    assert cost.stops[0] == 0
    check_problem(flipping(cost))
    assert cost.stops[0] > 100


def test_check_problem_catches_a_sum_that_gives_up_too_soon():
    with pytest.raises(AssertionError, match="Stopping early changes the chain"):
        check_problem(flipping(Early(slack=1.5)))


def test_a_constrained_knapsack_reaches_the_exact_optimum():
    capacity = SIZES.sum() / 3
    exact = milp(
        -VALUES, constraints=LinearConstraint(SIZES, ub=capacity), integrality=np.ones(30), bounds=(0, 1)
    )
    problem = flipping(Sum(-VALUES), constraints={"capacity": Sum(SIZES, -capacity)})
    result = ma.anneal(problem, seed=0)
    assert (result.feasible, result.compiled) == (True, True)
    assert result.cost == pytest.approx(exact.fun)
    assert ma.anneal(problem, steps=200, start=result.state, seed=0).cost == result.cost


def test_a_constraint_that_cannot_be_met_is_named():
    constraints = {
        "few": lambda state: state.sum() - 20,
        "too many": lambda state: 35 - state.sum(),
        "easy": lambda state: -1,
    }
    result = ma.anneal(flipping(lambda state: 0, constraints=constraints), steps=3000, seed=0)
    assert not result.feasible
    assert sum(result.violations.values()) == 15
    assert "too many" in result.summary()
    assert "easy" not in result.violations


@numba.njit
def priced(prices, state, bonus=0.0):
    if prices[0] < -1e9:
        raise ValueError("absurd price")
    return (prices * state).sum() - bonus


def test_a_jitted_cost_carries_data_and_its_exceptions_pass_through():
    result = ma.anneal(flipping(functools.partial(priced, VALUES - 50, bonus=2.0)), steps=20_000, seed=0)
    assert result.compiled
    assert result.cost == np.minimum(VALUES - 50, 0).sum() - 2
    with pytest.raises(ValueError, match="absurd price"):
        ma.anneal(flipping(functools.partial(priced, VALUES - 1e10, bonus=2.0)), steps=10)


@pytest.mark.filterwarnings("error")
def test_a_constraint_that_is_never_finite_is_suspected():
    with pytest.raises(ma.MetannealError, match="or a constraint was NaN"):
        ma.anneal(flipping(sum, constraints=[lambda state: math.nan]), steps=200)


def test_a_move_that_lacks_its_kind_is_told_so():
    class Pair(Move):
        def kernel(self, setup):
            return self

        def propose(self, state, now, rng):
            return 0, 1

    with pytest.raises(ma.MetannealError, match="Set its `kind`"):
        ma.anneal(ma.Problem(space=SPACE, moves=Pair(), cost=sum), steps=10)


def test_a_warm_start_under_constraints_begins_from_that_start_within_the_budget():
    seen, start = [], np.arange(30) < 5
    problem = flipping(
        lambda state: seen.append(state.sum()) or -state.sum(), constraints=[lambda state: state.sum() - 5]
    )
    result = ma.anneal(problem, steps=1000, start=start, seed=0)
    assert (result.cost, len(seen)) == (-5, 1002)
    assert max(seen[:100]) > 7
    assert seen[101] in (4, 6)


def test_a_delta_named_after_the_move_is_pointed_out():
    class Misnamed(Cost):
        def kernel(self, setup):
            return self

        def evaluate(self, state):
            return state.sum()

        def delta_reassign(self, state, change):
            return change[1] - state[change[0]]

    problem = ma.Problem(space=ma.use("discrete.choices", size=3, options=3), cost=Misnamed())
    with pytest.warns(MetannealWarning, match="Rename it delta_assign"):
        assert ma.anneal(problem, 300, seed=0).cost == 0


@pytest.mark.parametrize("unavoidable", [0, 1])
def test_huge_costs_do_not_set_the_temperatures_for_the_others(unavoidable):
    rng, rows = np.random.default_rng(0), np.arange(30)
    table = np.where(rng.random((30, 5)) < 0.4, 1e9, rng.integers(1, 100, (30, 5)))
    table[:, 0], table[:unavoidable] = 100, 1e9
    problem = ma.Problem(
        space=ma.use("discrete.choices", size=30, options=5), cost=lambda x: table[rows, x].sum()
    )
    result = ma.anneal(problem, 10_000, seed=0)
    assert result.cost == table.min(axis=1).sum()
    assert np.mean((result.trace.temperature > 0.1) & (result.trace.temperature < 100)) > 0.25
