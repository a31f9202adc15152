"""The tables behind `screen`, and the estimates that it makes from them, against plain evaluation."""

from typing import NamedTuple

import numpy as np
import pytest

import metanneal as ma
from metanneal.parts import Move
from metanneal_modeling import Model
from metanneal_modeling.search.editor import PASSED_RISE
from metanneal_modeling.search.moves import MoveKernel

RNG = np.random.default_rng(0)
SQUARE, OTHER = RNG.integers(0, 9, (2, 16, 16))
WIDE, (A, B) = RNG.integers(-9, 9, (110, 110)), RNG.integers(0, 30, (2, 60))


def quadratic_assignment(m):
    place = m.permutation(16)
    m.minimize((SQUARE * m.constant(OTHER)[place[:, None], place]).sum() + SQUARE[0] @ place)


def capacities(m):
    agent = m.choices(30, 8, allowed=WIDE[:30, :8] > -7)
    load = np.bincount(agent, abs(WIDE[0, :30]), minlength=8)
    m.maximize(m.constant(WIDE)[np.arange(30), agent].sum() - 3 * np.maximum(load - 15, 2).sum())
    m.require(load <= 20)
    m.require(np.bincount(agent, minlength=8)[:2] == 4)


def channels(m):
    channel = m.integers(30, -2, 5)
    m.fix(channel[3], 1)
    m.minimize((A * (channel[B] == channel[A])).sum() + abs(channel.sum() - 40))
    m.require(abs(channel[A[A != B]] - channel[B[A != B]]) >= 1 + A[A != B] % 2)


def products(m):
    bits = m.bits(110)
    m.minimize(bits @ WIDE @ bits + (bits.sum() - 30) ** 2)


def members(m):
    chosen = m.subset(40, 6)
    m.minimize(m.constant(WIDE)[chosen[:, None], chosen].sum())


@pytest.mark.parametrize("state", [quadratic_assignment, capacities, channels, products, members])
def test_an_estimate_is_the_rise_that_evaluation_finds(state, monkeypatch):
    m, estimates, screened = Model(), [], MoveKernel.screened
    state(m)

    def noted(kernel):
        estimates.append(kernel.editor.screening[PASSED_RISE])
        return screened(kernel)

    monkeypatch.setattr(MoveKernel, "screened", noted)
    monkeypatch.setattr("metanneal.engine.chains.builder.jit_is_disabled", lambda: True)
    parts = m.problem()
    weights = {name: 1 + np.arange(count) % 3 for name, count in parts.space.program.row_counts.items()}
    problem = ma.Problem(
        space=parts.space, cost=parts.cost, moves="modeling.screen", constraint_weights=weights
    )
    trace = ma.anneal(
        problem, 120, schedule=ma.use("constant", temperature=20), trace="proposals", seed=0
    ).trace
    rises = trace.proposed_cost[-100:] - trace.cost[-101:-1]
    is_proposal = ~np.isnan(rises)
    assert is_proposal.sum() > 50
    assert (rises > 0).sum() > 10
    is_exact = abs(estimates[-100:] - rises) < 0.01
    # Estimates notice a few steps late that the engine has scaled all weights of pairs.
    assert is_exact.sum() >= is_proposal.sum() - 10 * (state is channels)
    np.testing.assert_array_equal(trace.cost[-100:][is_exact], trace.proposed_cost[-100:][is_exact])


def test_an_objective_of_another_form_is_not_screened():
    m = Model()
    m.minimize(m.constant(WIDE)[:, m.subset(110, 5)].min(axis=1).sum())
    with pytest.raises(ma.errors.InputError, match="Leave it out"):
        m.problem(moves="screen")


def test_screening_finds_a_planted_placement():
    rng, m = np.random.default_rng(1), Model()
    near, hidden = np.triu(rng.integers(0, 9, (40, 40)), 1), rng.permutation(40)
    place = m.permutation(40)
    m.maximize((near[hidden[:, None], hidden] * m.constant(near)[place[:, None], place]).sum())
    solution = m.solve(100_000, seed=0)
    np.testing.assert_array_equal(solution[place], hidden)
    assert {each.name: each.accepted for each in solution.result.moves}["Screen"] > 100


class HalfTested(NamedTuple):
    """Tests half of the rise of a flip itself."""

    def propose(self, state, now, rng):
        return 0 if state[0] or rng.uniform() < np.exp(-0.5) else -1

    def declines(self, change):
        return change < 0

    def screened(self):
        return 0.5, 0


class Delayed(Move):
    kind = "flip"

    def kernel(self, setup):
        return HalfTested()


def test_the_engine_tests_only_the_rest_of_a_screened_rise():
    problem = ma.Problem(space=ma.use("discrete.bits", size=1), moves=Delayed(), cost=lambda state: state[0])
    trace = ma.anneal(
        problem, 40_000, schedule=ma.use("constant", temperature=1), trace="proposals", seed=0
    ).trace
    assert trace.cost.mean() == pytest.approx(1 / (1 + np.e), abs=0.006)
