import numpy as np
import pytest
from sklearn import metrics

import metanneal as ma
from metanneal.learning import TrainingSet
from metanneal_synaptic import SynapticAnnealingClassifier as Classifier
from metanneal_synaptic import SynapticAnnealingRegressor


def test_four_rows_of_exclusive_or():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert Classifier(random_state=0).fit(X, y).predict(X).tolist() == y


def test_far_more_columns_than_rows():
    rng, y = np.random.default_rng(0), np.arange(400) % 3
    X = rng.normal(size=(400, 2000)) + 0.12 * rng.normal(size=(3, 2000))[y]
    assert Classifier(random_state=0).fit(X[:100], y[:100]).score(X[100:], y[100:]) > 0.9


@pytest.mark.parametrize(
    ("cost", "loss"),
    [
        ("f1", lambda y, guess: -metrics.f1_score(y, guess)),
        ("balanced_accuracy", lambda y, guess: -metrics.balanced_accuracy_score(y, guess)),
        ([[0, 1], [10, 0]], lambda y, guess: np.array([[0, 1], [10, 0]])[y, guess].mean()),
        (None, lambda y, guess: np.where(y == 1, 10, 1) @ (y != guess) / len(y)),
    ],
)
def test_training_on_a_metric_improves_it_on_new_rows(cost, loss, noisy):
    (X, y, _), (new, truth, _) = noisy(1500, 0, -4.5), noisy(20_000, 1, -4.5)
    plain, aimed = (Classifier((4,), cost=each, random_state=0).fit(X, y) for each in ("auto", cost or loss))
    assert loss(truth, aimed.predict(new)) < loss(truth, plain.predict(new)) - 0.03
    assert aimed.result_.compiled == (cost is not None)


def test_a_schedule_keeps_the_ridge():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2300, 10))
    y = X[:, :3].sum(axis=1) + 1.2 * rng.normal(size=2300) > 0
    options = {"schedule": ma.use("geometric", start=0.01, end=0.0001), "steps": 40_000, "random_state": 0}
    chosen, without = (Classifier(ridge=ridge, **options).fit(X[:300], y[:300]) for ridge in ("auto", 0.0))
    assert chosen.score(X[300:], y[300:]) > without.score(X[300:], y[300:]) + 0.03
    assert chosen.result_.steps == 40_000


def test_a_faint_signal_in_collinear_spectra_is_found():
    rng, wavelengths = np.random.default_rng(0), np.linspace(0, 1, 60)
    bands = np.exp(-(((wavelengths - np.linspace(0, 1, 6)[:, None]) / 0.25) ** 2))
    amounts = rng.gamma(3, size=(400, 6))
    X = 0.03 * amounts @ bands + rng.normal(size=(400, 1)) + rng.normal(0, 2e-4, (400, 60))
    y = amounts[:, 2] + rng.normal(0, 0.1, 400)
    model = SynapticAnnealingRegressor(random_state=0).fit(X[:200], y[:200])
    assert model.score(X[200:], y[200:]) > 0.95


def test_grouped_rows_may_have_nearly_all_their_weight_in_the_last():
    X, y = np.arange(8.0)[:, None], np.arange(8) % 2
    last = TrainingSet.from_table(X, y).origins == 7
    model = Classifier(steps=100, random_state=0).fit(X, y, np.where(last, 1e7, 1), groups=np.arange(8) // 2)
    assert model.result_.steps <= 100
