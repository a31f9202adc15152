"""Moves that change several elements for a reason: to keep equalities, or because they describe one thing."""

import numpy as np
import pytest
from scipy.optimize import linprog

from metanneal_modeling import Model

RNG = np.random.default_rng(0)


def margins(variable, start):
    return variable, start, lambda x: np.concatenate([x.sum(axis=0), x.sum(axis=1)])


def transport(m):
    return margins(m.integers((4, 5), 0, 9), RNG.integers(0, 10, (4, 5)))


def matching(m):
    return margins(m.bits((5, 5)), np.eye(5, dtype=int))


def blend(m):
    contents = RNG.normal(size=(3, 8))
    return m.reals(8, 0, 1), RNG.random(8), lambda x: contents @ x


def coins(m):
    return m.integers(4, 0, 30), np.full(4, 12), lambda x: np.array([3, 5, 7, 2]) @ x


@pytest.mark.parametrize("state", [transport, matching, blend, coins])
def test_every_proposal_of_balance_keeps_the_equalities(state, monkeypatch):
    monkeypatch.setattr("metanneal.engine.chains.builder.jit_is_disabled", lambda: True)
    m, seen = Model(), []
    variable, start, totals = state(m)
    m.require(totals(variable) == totals(start))
    m.minimize(0 * variable.sum())
    solution = m.solve(
        300, moves="balance", start={variable: start}, seed=0, callback=lambda event: seen.append(event.state)
    )
    (counts,) = solution.result.moves
    assert counts.accepted > 100
    assert len(np.unique(seen, axis=0)) > 30
    for each in seen:
        np.testing.assert_allclose(totals(each.reshape(start.shape)), totals(start), atol=1e-10)


def test_annealing_alone_solves_a_transport_problem():
    loads, price, m = RNG.integers(0, 20, (6, 8)), RNG.integers(1, 30, (6, 8)), Model()
    sent, _, totals = margins(m.integers(loads.shape, 0, 200), loads)
    m.require(totals(sent) == totals(loads))
    m.minimize((price * sent).sum())
    matrix = np.column_stack([totals(each.reshape(loads.shape)) for each in np.eye(loads.size)])
    assert m.solve(300_000, seed=0).objective == round(
        linprog(price.ravel(), A_eq=matrix, b_eq=totals(loads)).fun
    )


def test_swap_together_keeps_each_pair_of_values(monkeypatch):
    monkeypatch.setattr("metanneal.engine.chains.builder.jit_is_disabled", lambda: True)
    m, hours, rooms = Model(), np.arange(6) % 3, np.arange(6) // 3
    hour, _, room = m.choices(6, 3, start=hours), m.bits(2, start=0), m.choices(6, 2, start=rooms)
    m.minimize(np.arange(6) @ (2 * hour + room))
    solution = m.solve(1000, moves="swap_together", seed=0)
    assert (2 * solution[hour] + solution[room]).tolist() == [5, 4, 3, 2, 1, 0]
