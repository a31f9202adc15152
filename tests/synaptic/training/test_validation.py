import numpy as np
import pytest
from scipy.special import softmax
from sklearn.datasets import make_moons

from metanneal_synaptic import SynapticAnnealingClassifier as Classifier


@pytest.mark.parametrize("seed", range(5))
def test_the_ridge_search_continues_past_a_linear_fit(seed):
    X, y = make_moons(1200, noise=0.1, random_state=seed)
    assert Classifier(random_state=seed).fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.97


def test_many_classes_come_near_the_best_possible_with_true_probabilities():
    rng = np.random.default_rng(0)
    centres, y = 1.5 * rng.normal(size=(25, 6)), rng.integers(0, 25, 8000)
    X = centres[y] + rng.normal(size=(8000, 6))
    chances = softmax(-((X[4000:, None] - centres) ** 2).sum(axis=2) / 2, axis=1)
    model = Classifier(random_state=0).fit(X[:4000], y[:4000])
    assert model.score(X[4000:], y[4000:]) > (chances.argmax(axis=1) == y[4000:]).mean() - 0.03
    confidence = model.predict_proba(X[4000:]).max(axis=1).mean()
    assert confidence == pytest.approx(model.score(X[4000:], y[4000:]), abs=0.04)


def test_probabilities_are_near_the_true_ones(noisy):
    new, _, chance = noisy(2000, 1)
    model = Classifier(random_state=0).fit(*noisy(2000, 0)[:2])
    assert np.abs(model.predict_proba(new)[:, 1] - chance).mean() < 0.05
