from itertools import product

import numpy as np
import pandas as pd
import pytest

import metanneal as ma
from metanneal.learning import TrainingSet
from metanneal.learning.comparison.models import for_raw_features

ROWS = 1000
SETTINGS = {
    "synaptic": {},
    "constructive": {},
    "compact": {"max_bytes": 48, "steps": 300},
    "linear_model": {},
}
GLITCHES = {
    "one": [54321.0],
    "astronomical": [-3.7e18],
    "a few of both signs": [4000.5, -812.0, 61234.0, 61234.0, -5e6],
    "of all sizes": 22 + np.geomspace(300, 1e7, 15),
}


def readings(rows=2 * ROWS):
    return np.random.default_rng(0).normal([22, 50], [2, 10], (rows, 2))


def with_tail(rows=2 * ROWS):
    """A current that is nearly always below 1, and real up to 100."""
    X = np.random.default_rng(0).random((rows, 2))
    X[:: rows // 16, 0] = np.r_[np.linspace(20, 100, 8), np.linspace(25, 95, 8)]
    return X


def fitted(name, X, y):
    task = "regression" if y.dtype.kind == "f" else "classification"
    model = ma.use(name if name == "linear_model" else f"{name}.network", task=task, **SETTINGS[name])
    return for_raw_features(model.set_params(random_state=0), task).fit(X[:ROWS], y[:ROWS])


def table_of(X, y):
    return TrainingSet.from_table(X, y, task="regression" if y.dtype.kind == "f" else "classification")


@pytest.mark.parametrize("glitches", GLITCHES.values(), ids=GLITCHES)
@pytest.mark.parametrize("target", ["class", "line", "product"])
def test_glitches_leave_the_scale_of_the_other_values(glitches, target):
    X = readings()
    y = {"class": X[:, 0] > 22, "line": X @ [3, 1], "product": (X - [22, 50]).prod(axis=1)}[target]
    X[: len(glitches), 0] = glitches
    clean, column = X[len(glitches) :, 0], table_of(X, y).encoding.columns[0]
    assert (column.center, column.scale) == pytest.approx((clean.mean(), clean.std()), rel=0.01)
    assert (column.seen.least, column.seen.most, column.seen.glitches) == (
        clean.min(),
        clean.max(),
        len(glitches),
    )


@pytest.mark.parametrize(
    ("name", "spoilt"), [*product(SETTINGS, [1, 15]), *product(["synaptic", "constructive", "compact"], [60])]
)
def test_a_classifier_survives_glitches(name, spoilt):
    X = readings()
    y = X[:, 0] > 22
    X[:spoilt, 0] = np.random.default_rng(1).uniform(1e3, 6e4, spoilt)
    assert fitted(name, X, y).score(X[ROWS:], y[ROWS:]) > 0.97


@pytest.mark.parametrize("name", ["synaptic", "compact"])
@pytest.mark.parametrize("where", ["feature", "target", "whole rows", "mostly zeros"])
def test_a_regression_survives_glitches(name, where):
    X = readings()
    if where == "mostly zeros":
        X[:, 0] = np.where(X[:, 0] > 25, X[:, 0], 0)
    y = X @ [3, 0.2]
    if where != "target":
        X[:3, : 1 + (where == "whole rows")] = [[4095], [54321], [4095]]
    if where in ("target", "whole rows"):
        y[:3] = 4095, 54321, 4095
    assert fitted(name, X, y).score(X[ROWS:], y[ROWS:]) > 0.99


@pytest.mark.parametrize(
    ("name", "tolerance"), [("compact", 0.03), ("synaptic", 0.1), ("linear_model", 0.01)]
)
def test_a_regression_follows_a_real_tail_beside_a_glitch(name, tolerance):
    X = with_tail()
    y = 12 * X[:, 0]
    X[1, 0] = 54321
    tail = ROWS + np.flatnonzero(X[ROWS:, 0] > 1)
    np.testing.assert_allclose(fitted(name, X, y).predict(X[tail]), y[tail], atol=1200 * tolerance)


@pytest.mark.parametrize("name", ["synaptic", "constructive", "compact"])
@pytest.mark.parametrize("boundary", [0.5, 10, 50])
def test_a_boundary_is_found_anywhere_along_a_tail(name, boundary):
    X = with_tail()
    y = X[:, 0] > boundary
    predicted = fitted(name, X, y).predict([[0.2, 0.5], [0.8, 0.5], [22, 0.5], [90, 0.5]])
    assert predicted.tolist() == [each > boundary for each in (0.2, 0.8, 22, 90)]


@pytest.mark.parametrize("name", ["synaptic", "constructive", "compact"])
def test_a_column_over_many_orders_of_magnitude_keeps_its_small_values(name):
    X = np.exp(3 * np.random.default_rng(0).normal(size=(2 * ROWS, 1)))
    y = X[:, 0] > 1
    assert fitted(name, X, y).score(X[ROWS:], y[ROWS:]) > 0.93


@pytest.mark.parametrize("sort", ["exponential", "step", "category", "claims", "one row"])
def test_large_targets_that_are_real_are_kept(sort):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=ROWS), "plan": np.where(np.arange(ROWS) < 6, "gold", "plain")})
    X.loc[500, "x"] = 900 if sort == "one row" else 0
    y = {
        "exponential": np.exp(2 * X.x.clip(upper=9)),
        "step": X.x + 1000 * (X.x > 2.4),
        "category": X.x + 1000 * (X.plan == "gold"),
        "claims": (rng.random(ROWS) < 0.1) * rng.lognormal(5, 1.5, ROWS),
        "one row": X.x,
    }[sort]
    table = table_of(X, np.asarray(y))
    assert table.weights.all()
    assert table.outputs[0].scale == pytest.approx(np.std(y))


@pytest.mark.parametrize("distribution", ["standard_normal", "standard_exponential", "lognormal", "poisson"])
def test_ordinary_columns_are_just_standardised(distribution):
    rng = np.random.default_rng(0)
    X = getattr(rng, distribution)(size=(500, 20)) * 1.0
    encoding = table_of(X, rng.integers(2, size=500)).encoding
    np.testing.assert_allclose(encoding.transform(X), (X - X.mean(axis=0)) / X.std(axis=0), atol=1e-9)


def test_glitches_are_named_and_found_in_any_order_of_rows():
    X = readings(200)
    y = X.sum(axis=1)
    X[3, 1], y[8] = 7654, -4321
    table = table_of(X, y)
    assert table.encoding == table_of(X[::-1], y[::-1]).encoding
    assert np.argwhere(table.glitches[table.origins]).tolist() == [[3, 1]]
    assert np.flatnonzero(table.weights[table.origins] == 0).tolist() == [8]
    feature, target = table.network([]).glitch_notes()
    assert "1 value of 'x1' as missing" in feature
    assert "left out 1 row with a target far outside" in target
