import math
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import metanneal as ma
from metanneal.errors import MetannealError
from metanneal.learning import load_dataset
from metanneal_constructive import ConstructiveAnnealingClassifier as Classifier

BOTH = pytest.mark.parametrize("build", [Classifier, Classifier.published], ids=["default", "published"])


@parametrize_with_checks([Classifier(), Classifier.published(steps=500)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_default_learns_wine_with_few_numbers():
    X, y = load_dataset("wine")
    assert cross_val_score(Classifier(random_state=0), X, y).mean() > 0.94
    model = Classifier(random_state=0).fit(X, y)
    assert model.result_.compiled
    assert model.n_parameters_ < 70


@BOTH
@pytest.mark.parametrize("seed", range(3))
def test_second_order_units_solve_the_circles(build, seed, rings):
    model = build(random_state=seed).fit(*rings)
    assert model.score(*rings) == 1
    assert len(model.unit_types_) == model.n_hidden_units_ <= (3 if build is Classifier else 5)
    assert set(model.unit_types_) & {"fe", "se"}


def test_hyperplanes_alone_need_more_and_greedy_search_does_worse(rings):
    annealed = Classifier.published(unit_costs=(1 / 3, math.inf, math.inf), random_state=0).fit(*rings)
    greedy = Classifier.greedy(random_state=0).fit(*rings)
    assert set(annealed.unit_types_) == set(greedy.unit_types_) == {"hp"}
    assert annealed.n_hidden_units_ > 5
    assert 0.5 < greedy.score(*rings) < annealed.score(*rings)


def test_four_rows_are_enough_for_exclusive_or():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert Classifier(random_state=0).fit(X, y).score(X, y) == 1


def test_the_published_limit_is_soft(blobs):
    X, y = blobs(300, 4, apart=0)
    settings = {
        "unit_costs": (0.1, math.inf, math.inf),
        "complexity_limit": 0.5,
        "steps": 400,
        "random_state": 0,
    }
    free, fined = (Classifier.published(overfit_penalty=each, **settings).fit(X, y) for each in (0, 1000))
    assert free.n_hidden_units_ > 20
    assert fined.n_hidden_units_ <= 5


def test_the_size_penalty_trades_size_against_accuracy():
    X, y = load_dataset("cancer")
    roomy, tight = (Classifier(size_penalty=each, random_state=0).fit(X, y) for each in (0, 10))
    assert tight.n_parameters_ < roomy.n_parameters_ / 2
    assert 0.9 < tight.score(X, y) < roomy.score(X, y)


@pytest.mark.parametrize(("classes", "max_units", "most"), [(2, 1, 1), (3, 2, 2), (6, 1, 6)])
def test_max_units_is_a_cap(blobs, classes, max_units, most):
    X, y = blobs(300, 4, classes)
    model = Classifier(max_units=max_units, random_state=0).fit(X, y)
    assert model.n_hidden_units_ == most
    assert model.score(X, y) > 0.75


def test_many_classes_are_paired_only_with_their_nearest(blobs):
    X, y = blobs(400, 6, 40, apart=4)
    model = Classifier(steps=500, random_state=0).fit(X[:320], y[:320])
    assert model.n_hidden_units_ < 40 * 39 / 2
    assert model.score(X[320:], y[320:]) > 0.9


def test_the_few_inputs_that_matter_are_found_in_a_wide_table():
    X = np.random.default_rng(0).normal(size=(600, 2000))
    y = X[:, ::400].sum(axis=1) > 0
    assert Classifier(random_state=0).fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.9


def test_the_rows_outside_the_search_sample_improve_the_fit():
    rng = np.random.default_rng(0)
    X, direction = rng.normal(size=(40_000, 20)), rng.normal(size=20)
    y = X @ direction + 2 * rng.normal(size=len(X)) > 0
    model = Classifier(steps=1, random_state=0).fit(X, y)
    assert model.score(X, X @ direction > 0) > 0.99  # The sample alone gives about 0.98.


@BOTH
def test_a_messy_frame_and_a_class_of_one_row(build):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"colour": rng.choice(["red", "green", "blue"], 80), "size": rng.normal(size=80), "same": 1}
    )
    y = np.where(X.colour == "red", "hot", "cold").astype(object)
    X.loc[::7, "size"], y[0] = np.nan, "odd"
    model = pickle.loads(pickle.dumps(build(random_state=0).fit(X, y)))
    assert model.score(X, y) > 0.97
    assert np.isfinite(model.predict_proba(X.assign(colour="mauve"))).all()


@BOTH
def test_weights_shift_the_boundary_whatever_their_scale(build, blobs):
    X, y = blobs(200, 2, apart=0.8)
    plain = build(random_state=0).fit(X, y).predict(X)
    assert build(random_state=0, class_weight={0: 1, 1: 8}).fit(X, y).predict(X).mean() > plain.mean() + 0.1
    np.testing.assert_array_equal(build(random_state=0).fit(X, y, np.full(200, 2.0**-40)).predict(X), plain)


def test_it_works_inside_other_estimators(blobs):
    search = GridSearchCV(
        CalibratedClassifierCV(Classifier(steps=20), cv=2), {"estimator__size_penalty": [0, 1]}, cv=2
    )
    assert search.fit(*blobs(apart=4)).best_score_ > 0.9


@BOTH
def test_seconds_is_a_limit_and_not_a_budget(build, blobs):
    assert build(seconds=1000).fit(*blobs()).result_.stop_reason != "seconds"
    assert build(seconds=0.05, steps=10**9).fit(*blobs()).result_.stop_reason == "seconds"
    assert len(build(seconds=0).fit(*blobs()).predict(blobs()[0])) == 90


@BOTH
def test_chains_give_their_best_whatever_the_jobs(build, blobs):
    serial, parallel = (
        build(chains=3, n_jobs=jobs, steps=50, random_state=0).fit(*blobs()) for jobs in (1, 2)
    )
    assert serial.result_.cost == min(chain.cost for chain in serial.result_.chains)
    assert len(serial.result_.chains) == 3
    np.testing.assert_array_equal(serial.result_.state, parallel.result_.state)


def test_the_steady_inner_loop_settles_at_every_temperature(rings):
    model = Classifier.published(random_state=0)
    first, again = (clone(model).fit(*rings).result_ for _ in range(2))
    assert (first.cost, first.steps) == (again.cost, again.steps)
    assert first.stop_reason == "patience"
    assert first.steps >= 20 * 625
    assert first.cost <= 5
    assert len(np.unique(first.trace.temperature)) == 20
    assert first.trace.step[-1] == first.steps == sum(move.tried for move in first.moves)
    assert first.trace.best_cost[-1] == first.cost
    assert model.set_params(steps=15, schedule="linear").fit(*rings).result_.steps == 15


def test_models_are_set_up_by_parameters_alone():
    published = clone(ma.use("constructive.published", unit_costs=(3, 3.5, 4)))
    assert type(published) is type(ma.use("constructive.network")) is Classifier
    assert (published.output, published.unit_costs, published.max_units) == ("pocket", (3, 3.5, 4), None)
    assert (published._remark(), Classifier()._remark()) == (None, "refits with gradients")
    assert published._expected_seconds(150, 4, 3) < 1 < 10 < published._expected_seconds(200_000, 20, 5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_units": 0}, "max_units"),
        ({"size_penalty": -1}, "size_penalty"),
        ({"steps": -1}, "steps"),
        ({"seconds": "soon"}, "seconds"),
        ({"moves": "refitt"}, "constructive.refit"),
        ({"moves": "swap", "pool": None}, "candidate units"),
        ({"inner_loop": "stedy"}, "steady"),
        ({"inner_loop": "steady", "schedule": 3}, "needs a schedule"),
        ({"chains": 0}, "chains"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"unit_costs": (1, 2)}, "three numbers"),
    ],
)
def test_bad_parameters_are_explained(settings, message, blobs):
    with pytest.raises(MetannealError, match=message):
        Classifier(**settings).fit(*blobs())
