import itertools

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import metanneal as ma
from metanneal_constructive.outputs import Cells

CUBE = np.array(list(itertools.product([False, True], repeat=4)))


def errors(name, fires, targets, weights=None, **settings):
    cells = Cells.merging(
        fires, np.asarray(targets, int), np.ones(len(fires)) if weights is None else weights
    )
    votes, _ = ma.use(f"constructive.{name}", **settings).train(cells)
    return cells.weights @ ((cells.outputs @ votes).argmax(axis=1) != cells.targets)


@pytest.mark.parametrize("targets", [CUBE @ [3, 2, 1, 1] > 3, np.clip(CUBE.sum(axis=1) - 1, 0, 2)])
def test_the_pocket_separates_from_zero_weights_what_can_be_separated(targets):
    assert errors("pocket", CUBE, targets, warm=False, steps=0) > 0
    assert errors("pocket", CUBE, targets, warm=False) == 0


def test_on_exclusive_or_the_pocket_gives_up_the_lightest_row():
    fires = CUBE[:4, 2:]
    assert errors("pocket", fires, [0, 1, 1, 0], np.array([5.0, 4, 2, 3]), warm=False) == 2


def test_the_ratchet_never_lets_the_errors_rise():
    rng = np.random.default_rng(0)
    fires = rng.random((200, 6)) < 0.5
    targets = fires @ rng.normal(size=6) + rng.normal(size=200) > 0
    for warm in (False, True):
        counts = [
            errors("pocket", fires, targets, warm=warm, steps=steps) for steps in (0, 10, 100, 1000, 100_000)
        ]
        assert counts == sorted(counts, reverse=True)
        assert warm or counts[-1] < counts[0]


def test_the_pocket_mends_what_least_squares_gets_wrong():
    fires = np.random.default_rng(0).random((200, 8)) < 0.5
    targets = fires @ [9, 8, 5, 3, 3, 2, 1, 1] > 15
    assert errors("pocket", fires, targets, steps=0) > errors("pocket", fires, targets) == 0


def test_softmax_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    fires, weights = rng.random((300, 5)) < 0.5, rng.uniform(0.5, 2, 300)
    targets = (fires @ rng.normal(size=(5, 3)) + rng.gumbel(size=(300, 3))).argmax(axis=1)
    votes, _ = ma.use("constructive.softmax", ridge=0.5).train(Cells.merging(fires, targets, weights))
    outputs = np.insert(2.0 * fires - 1, 0, 1, axis=1)
    reference = LogisticRegression(C=1, fit_intercept=False, tol=1e-9).fit(outputs, targets, weights)
    np.testing.assert_allclose(votes, reference.coef_.T, atol=5e-3)
