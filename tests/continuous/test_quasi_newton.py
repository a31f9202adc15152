import numpy as np
import pytest

from metanneal_continuous import Box
from metanneal_continuous.objective import Objective
from metanneal_continuous.quasi_newton import QuasiNewton


def searched(objective, start):
    """The cost that a search reports, and its evaluations."""
    start, before = np.array(start, float), objective.evaluations
    return QuasiNewton(objective, start, objective(start), 5000).run(), objective.evaluations - before


def test_minima_that_differ_only_in_whole_numbers_are_each_polished():
    box = Box([(-5, 5)] * 2, [False, True])
    objective = Objective(lambda x: (x[0] - 1) ** 2 - 1e-6 * x[1], (), box, 1000, None)
    assert searched(objective, [3, 0])[0] == pytest.approx(0)
    assert searched(objective, [4, -1])[0] == pytest.approx(1e-6)


def test_a_search_that_heads_for_the_best_point_ends_early_and_reports_its_cost():
    objective = Objective(lambda x: np.sum((x - 1) ** 2) ** 2, (), Box([(-5, 5)] * 6), 10_000, None)
    first, second = (searched(objective, start) for start in np.random.default_rng(0).uniform(-5, 5, (2, 6)))
    assert first[0] == second[0] < 1e-20
    assert second[1] < first[1] / 2


def test_a_search_that_crawls_in_another_basin_ends_early():
    def two_flat_basins(x):
        return np.sum((abs(x) - 2) ** 6)

    objective = Objective(two_flat_basins, (), Box([(-5, 5)] * 6), 10_000, None)
    start = np.linspace(2.5, 4, 6)
    first, second = searched(objective, start), searched(objective, -start)
    assert first[0] < second[0] < 1e-3
    assert second[1] < first[1] / 3
