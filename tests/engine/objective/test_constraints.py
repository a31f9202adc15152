from functools import partial
from typing import NamedTuple

import numba
import numpy as np
import pytest

import metanneal as ma
from metanneal.parts import Move

BITS = ma.use("discrete.bits", size=30)
VALUES = np.random.default_rng(0).integers(1, 50, 30)


@numba.njit
def loss(values, state):
    return -(values * state).sum()


@numba.njit
def over_in_each_third(state):
    return state.reshape(3, 10).sum(axis=1) - np.array([2, 3, 4])


def thirds(**more):
    return ma.Problem(
        space=BITS, cost=partial(loss, VALUES), constraints={"thirds": over_in_each_third}, **more
    )


BEST = -sum(np.sort(row)[-count:].sum() for row, count in zip(VALUES.reshape(3, 10), [2, 3, 4], strict=True))


def test_a_vector_of_constraints_has_a_weight_for_each_row():
    result = ma.anneal(thirds(), 100_000, seed=0)
    assert (result.cost, result.feasible, result.compiled) == (BEST, True, True)
    assert len(set(result.constraint_weights["thirds"])) == 3


def test_fixed_weights_stay():
    result = ma.anneal(thirds(constraint_weights={"thirds": [60, 70, 80]}), 100_000, seed=0)
    np.testing.assert_allclose(result.constraint_weights["thirds"], [60, 70, 80])
    assert result.cost == BEST


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"third": 1}, "thirds"),
        ({"thirds": [1, 2]}, "3 rows, but 2"),
        ({"thirds": 0}, "above 0"),
        (5, "a dict"),
    ],
)
def test_wrong_weights_are_refused(weights, message):
    with pytest.raises(ma.MetannealError, match=message):
        ma.anneal(thirds(constraint_weights=weights), 10)


def test_a_checkpoint_notices_fixed_weights(tmp_path):
    ma.anneal(thirds(), 100, checkpoint=tmp_path / "run.npz")
    with pytest.raises(ma.MetannealError, match="differs in: constraint_weights"):
        ma.anneal(thirds(constraint_weights={"thirds": 9}), 100, checkpoint=tmp_path / "run.npz")


def test_tempering_compares_chains_under_the_same_weights():
    def stop_after_a_swap(event):
        return event.step > 50_000

    result = ma.anneal(thirds(), 100_000, seed=0, tempering=True, chains=3, callback=stop_after_a_swap)
    weights = [chain.constraint_weights["thirds"] for chain in result.chains]
    np.testing.assert_allclose(weights[1:], [weights[0]] * 2, rtol=1e-12)
    assert result.cost == BEST


def test_many_constraints_need_no_cost():
    wanted = np.arange(40) % 2
    rules = [lambda state, at=at: abs(state[at] - wanted[at]) for at in range(40)]
    problem = ma.Problem(space=ma.use("discrete.bits", size=40), constraints=rules)
    np.testing.assert_array_equal(ma.anneal(problem, 5000, seed=0, target=0).state, wanted)


class RarelyKernel(NamedTuple):
    def propose(self, state, now, rng):
        return rng.below(30) if rng.uniform() < 0.1 else -1

    def declines(self, change):
        return change < 0


class Rarely(Move):
    kind = "flip"

    def kernel(self, setup):
        return RarelyKernel()


def test_a_move_that_mostly_declines_leaves_the_weights_near_the_prices():
    result = ma.anneal(thirds(moves=[Rarely()]), 1_000_000, seed=0)
    assert result.cost == BEST
    assert result.constraint_weights["thirds"].max() < 100 * VALUES.max()


def test_an_infeasible_result_says_what_to_try():
    problem = ma.Problem(space=BITS, constraints={"impossible": lambda state: 31 - state.sum()})
    summary = ma.anneal(problem, 2000, seed=0).summary()
    assert "impossible (by 1)" in summary
    assert "may contradict each other" in summary


def test_equalities_on_continuous_variables_are_met_at_the_projection():
    wish = np.array([[0.5, 0.3, 0.4, 0.2], [0.1, 0.2, 0.15, 0.25]])
    problem = ma.Problem(
        space=ma.use("continuous.box", bounds=[(0, 1)] * 8),
        cost=lambda x: ((x - wish.ravel()) ** 2).sum(),
        constraints=[lambda x: abs(x.reshape(2, 4).sum(axis=1) - 1)],
    )
    result = ma.anneal(problem, seed=0)
    assert result.feasible
    assert result.cost == pytest.approx(((wish.sum(axis=1) - 1) ** 2).sum() / 4, rel=0.01)


@pytest.mark.parametrize("unit", [1e-12, 0.1, 1e12])
def test_a_constraint_function_is_held_to_its_own_scale(unit):
    """In tenths the best packing's sum is rounded to just over the capacity."""
    sizes, values = np.array([1, 2, 2, 4, 1e18 / unit]), np.array([3, 5, 4, 20, 30])
    problem = ma.Problem(
        space=ma.use("discrete.bits", size=5),
        cost=lambda packed: -values @ packed,
        constraints={"capacity": lambda packed: sum(sizes * unit * packed) - float(f"{3 * unit:g}")},
    )
    result = ma.anneal(problem, 3000, seed=0)
    assert (result.feasible, result.state.tolist()) == (True, [1, 1, 0, 0, 0])
