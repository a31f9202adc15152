import pickle
import subprocess
import sys

import numpy as np
import pytest
from scipy.optimize import Bounds

import metanneal as ma
from metanneal.errors import InputError
from metanneal_continuous import Box


@pytest.mark.parametrize(
    "bounds",
    [[(0, 1), (-2, 1)], np.array([[0, 1], [-2, 1]]), Bounds([0, -2], 1), zip([0, -2], [1, 1], strict=True)],
)
def test_every_form_of_bounds_gives_one_box(bounds):
    box = ma.use("continuous.box", bounds=bounds)
    assert (box.low.tolist(), box.high.tolist()) == ([0, -2], [1, 1])


@pytest.mark.parametrize(
    ("bounds", "integrality", "message"),
    [
        ([], None, "pair for each"),
        ((0, 1), None, "pair for each"),
        (5, None, "pair for each"),
        ([(0, 1), (0, 1, 2)], None, "pair for each"),
        ([(0, 1), (0, None)], None, "variable 1 are not finite"),
        ([(0, np.inf)], None, "not finite"),
        ([(0, 1), (2, 1)], None, "variable 1 are the wrong way round"),
        ([(0.2, 0.8)], True, "no whole number"),
        ([(0, 1e20)], True, "too large"),
        ([(0, 1)] * 3, [0, 2], "integrality"),
        ([(0, 1)] * 2, "yes", "integrality"),
    ],
)
def test_bad_bounds_are_refused(bounds, integrality, message):
    with pytest.raises(InputError, match=message):
        Box(bounds, integrality)


@pytest.mark.parametrize(
    ("start", "message"),
    [([2, 1], "Variable 0 is 2"), ([0, 1.5], "whole number"), ([0], "shape"), ([np.nan, 1], "NaN")],
)
def test_a_start_outside_is_refused(start, message):
    with pytest.raises(InputError, match=message):
        ma.Problem(space=Box([(0, 1), (0, 3)], [False, True]), start=start, cost=np.sum)


def test_starts_give_each_whole_number_an_equal_chance():
    start = Box([(-0.5, 2.9)] * 6000, True).start(np.random.default_rng(0))
    np.testing.assert_allclose(np.bincount(start.astype(int)), [2000] * 3, rtol=0.06)


@pytest.mark.parametrize("size", [0.3, 1e6, np.inf])
def test_a_function_move_that_leaves_the_box_is_mended(size, recorded):
    cost = recorded(lambda x: np.sqrt(x).sum())
    problem = ma.Problem(
        space=Box([(0, 1), (0, 5), (2, 2)], [False, True, False]),
        moves=[lambda x, rng: x + size * rng.standard_cauchy(3)],
        cost=cost,
    )
    result = ma.anneal(problem, steps=500, seed=0)
    points = np.array(cost.points)
    assert ((points >= [0, 0, 2]) & (points <= [1, 5, 2])).all()
    assert (points[:, 1] % 1 == 0).all()
    assert result.state.tolist() == [0, 0, 2]


def test_a_problem_pickles():
    problem = ma.Problem(space=Box([(-1, 1)] * 2), cost=np.sum)
    first, second = (ma.anneal(each, 200, seed=0) for each in (problem, pickle.loads(pickle.dumps(problem))))
    assert first.cost == second.cost


def test_looking_up_a_box_loads_nothing_heavy():
    code = (
        "import sys, metanneal; metanneal.use('continuous.box', bounds=[(0, 1)]);"
        "print({'numba', 'scipy.optimize', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
