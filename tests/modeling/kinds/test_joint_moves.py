"""Moves that change several elements for a reason: to keep linear constraints, or because they describe one thing."""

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


@pytest.mark.parametrize("kind", ["integers", "reals"])
def test_every_proposal_of_pivot_ends_at_a_corner_of_the_inequalities(kind, monkeypatch):
    monkeypatch.setattr("metanneal.engine.chains.builder.jit_is_disabled", lambda: True)
    m, seen, demand = Model(), [], np.random.default_rng(1).integers(1, 9, (2, 5))
    make = getattr(m, kind)(demand.shape, 0, 20, start=demand + 1)

    def slacks(x):
        return np.concatenate([(x - demand).cumsum(axis=1).ravel(), 25 - x.sum(axis=0)])

    m.require((make - demand).cumsum(axis=1) >= 0)
    m.require(make.sum(axis=0) <= 25)
    m.minimize(0 * make.sum())
    m.solve(300, moves="pivot", seed=0, callback=lambda event: seen.append(event.state.reshape(2, 5)))
    changed = [each for each in seen if (each != demand + 1).any()]
    assert len(np.unique(changed, axis=0)) > 30
    for each in changed:
        assert slacks(each).min() >= 0
        assert min(slacks(each).min(), each.min(), 20 - each.max()) < 1e-9


def cheapest_lots(demand, setup):
    """Wagner and Whitin's recursion for one item, where a unit costs 1 for each week in stock."""
    least = [0]
    for end in range(1, len(demand) + 1):
        least.append(min(least[at] + setup + np.arange(end - at) @ demand[at:end] for at in range(end)))
    return least[-1]


def test_annealing_alone_finds_the_best_lot_sizes_from_a_start_of_the_right_size():
    m, demand = Model(), np.random.default_rng(0).integers(1, 200, (8, 12))
    make = m.integers(demand.shape, 0, 2400)
    stock = (make - demand).cumsum(axis=1)
    m.require(stock >= 0)
    m.require(make.sum(axis=0) <= 3500)
    m.minimize((stock + 300 * (make > 0)).sum())
    assert 100 < m.problem().space.start(np.random.default_rng(0)).mean() < 500
    best = sum(cheapest_lots(each, 300) for each in demand)
    assert best <= m.solve(300_000, seed=0, exact=False).objective <= 1.01 * best


def test_swap_together_keeps_each_pair_of_values(monkeypatch):
    monkeypatch.setattr("metanneal.engine.chains.builder.jit_is_disabled", lambda: True)
    m, hours, rooms = Model(), np.arange(6) % 3, np.arange(6) // 3
    hour, _, room = m.choices(6, 3, start=hours), m.bits(2, start=0), m.choices(6, 2, start=rooms)
    m.minimize(np.arange(6) @ (2 * hour + room))
    solution = m.solve(1000, moves="swap_together", seed=0)
    assert (2 * solution[hour] + solution[room]).tolist() == [5, 4, 3, 2, 1, 0]
