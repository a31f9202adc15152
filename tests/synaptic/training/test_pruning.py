import numpy as np
import pytest

from metanneal_synaptic import SynapticAnnealingClassifier as Classifier


@pytest.mark.parametrize("more", [{}, {"weights": "ternary"}, {"hidden_layer_sizes": (6, 4)}])
def test_limits_on_weights_and_features_hold(more, noisy):
    X, y, _ = noisy(500, 0)
    sparse = Classifier(max_weights=6, random_state=0, **more).fit(X, y)
    assert sum(map(np.count_nonzero, sparse.coefs_)) <= 6
    assert sparse.score(X, y) > 0.72
    narrow = Classifier(max_features=2, random_state=0, **more).fit(X, y)
    assert narrow.coefs_[0].any(axis=1).tolist() == [True, True, False, False]


def test_noise_whose_weights_cancel_out_is_not_taken_for_a_feature(noisy):
    X, y, _ = noisy(500, 0)
    for seed in range(10):
        narrow = Classifier(max_features=2, weights="ternary", random_state=seed).fit(X, y)
        assert narrow.coefs_[0].any(axis=1).tolist() == [True, True, False, False]


def test_the_tightest_limit_leaves_a_path(noisy):
    X, y, _ = noisy(500, 0)
    assert Classifier(max_weights=2, random_state=0).fit(X, y).score(X, y) > 0.7


def test_a_feature_that_only_a_rare_class_needs_is_kept():
    X = np.random.default_rng(0).normal(size=(40_000, 8))
    y = (X[:, 0] > 0) * 1
    for rare in 2, 3:
        y[10 * rare : 10 * rare + 10], X[10 * rare : 10 * rare + 10, rare] = rare, 7
    model = Classifier(class_weight="balanced", max_features=3, random_state=0).fit(X, y)
    assert np.flatnonzero(model.coefs_[0].any(axis=1)).tolist() == [0, 2, 3]
