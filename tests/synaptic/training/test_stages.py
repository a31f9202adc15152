import numpy as np
import pytest
from sklearn.base import clone

from metanneal.learning import load_dataset
from metanneal_synaptic import SynapticAnnealingClassifier as Classifier
from metanneal_synaptic import SynapticAnnealingRegressor as Regressor

WINE = load_dataset("wine")


def test_extrapolating_reaches_a_lower_cost_in_as_many_steps():
    X = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    y = np.sin(3 * X[:, 0]) * X[:, 1]
    plain, quick = (
        Regressor(moves=moves, ridge=0.01, steps=10_000, random_state=0).fit(X, y).result_.cost
        for moves in ("one_weight", "auto")
    )
    assert quick < 0.8 * plain


def test_budgets_and_chains():
    assert 4990 < Classifier(steps=5000).fit(*WINE).result_.steps <= 5000
    assert Classifier(steps=10**12, seconds=0.2).fit(*WINE).result_.stop_reason == "seconds"
    one, two = (Classifier(chains=2, n_jobs=jobs, random_state=0).fit(*WINE) for jobs in (1, 2))
    np.testing.assert_array_equal(one.coefs_[0], two.coefs_[0])
    assert len(one.result_.chains) == 2


def test_validation_error_is_traced_and_never_used(noisy):
    (X, y, _), (new, truth, _) = noisy(100, 0), noisy(100, 1)
    model = Classifier.published(steps=3000, random_state=0)
    watched, unwatched = clone(model).fit(X, y, validation=(new, truth)), model.fit(X, y)
    np.testing.assert_array_equal(watched.coefs_[0], unwatched.coefs_[0])
    assert len(watched.curve_["step"]) == 100
    assert watched.curve_["validation_error"][-1] == pytest.approx(1 - watched.score(new, truth))
    assert watched.curve_["training_error"][-1] == pytest.approx(1 - watched.score(X, y))
