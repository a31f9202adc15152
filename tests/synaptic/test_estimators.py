import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn import metrics
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_blobs, make_moons
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import metanneal as ma
from metanneal.errors import MetannealWarning
from metanneal.learning import load_dataset
from metanneal_synaptic import SynapticAnnealingClassifier as Classifier
from metanneal_synaptic import SynapticAnnealingRegressor as Regressor

WINE = load_dataset("wine")


def noisy(rows, seed, offset=0.0):
    """Labels drawn with a known probability."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 4))
    chance = 1 / (1 + np.exp(-(2 * X[:, 0] - X[:, 1] + offset)))
    return X, (rng.random(rows) < chance) * 1, chance


@parametrize_with_checks([Classifier(), Regressor()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "model",
    [
        Classifier(),
        Classifier(activation="relu"),
        Classifier(activation="power_series"),
        Classifier(hidden_layer_sizes=(8, 6)),
        Classifier(weights="int8"),
        Classifier(weights="ternary", activation="step"),
        Classifier.published("gaussian", steps=30_000),
        ma.use("synaptic.hybrid", builder="constructive.network"),
    ],
    ids=range(8),
)
def test_wine_is_learnt(model):
    assert cross_val_score(clone(model).set_params(random_state=0), *WINE, cv=3).mean() > 0.92


@pytest.mark.parametrize("name", ["circles", "monk1"])
def test_what_no_line_separates_is_learnt(name):
    X, y = load_dataset(name)
    assert Classifier(random_state=0).fit(X, y).score(X, y) > 0.97


@pytest.mark.parametrize("seed", range(5))
def test_the_search_for_a_ridge_outlasts_a_straight_line(seed):
    X, y = make_moons(1200, noise=0.1, random_state=seed)
    assert Classifier(random_state=seed).fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.97


def test_four_rows_of_exclusive_or():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert Classifier(random_state=0).fit(X, y).predict(X).tolist() == y


def test_many_classes_come_near_the_best_possible_with_true_probabilities():
    rng = np.random.default_rng(0)
    centres, y = 1.5 * rng.normal(size=(25, 6)), rng.integers(0, 25, 8000)
    X = centres[y] + rng.normal(size=(8000, 6))
    chances = softmax(-((X[4000:, None] - centres) ** 2).sum(axis=2) / 2, axis=1)
    model = Classifier(random_state=0).fit(X[:4000], y[:4000])
    assert model.score(X[4000:], y[4000:]) > (chances.argmax(axis=1) == y[4000:]).mean() - 0.03
    confidence = model.predict_proba(X[4000:]).max(axis=1).mean()
    assert confidence == pytest.approx(model.score(X[4000:], y[4000:]), abs=0.04)


def test_far_more_columns_than_rows():
    rng, y = np.random.default_rng(0), np.arange(400) % 3
    X = rng.normal(size=(400, 2000)) + 0.12 * rng.normal(size=(3, 2000))[y]
    assert Classifier(random_state=0).fit(X[:100], y[:100]).score(X[100:], y[100:]) > 0.9


def test_unscaled_inputs_through_relu_units():
    X, y = make_blobs(300, centers=[[0, 5], [5, 0], [-5, -5]], random_state=0)
    assert (
        Classifier(activation="relu", scaling="none", random_state=0).fit(1e8 * X, y).score(1e8 * X, y) > 0.9
    )


def test_extrapolating_reaches_a_lower_cost_in_as_many_steps():
    X = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    y = np.sin(3 * X[:, 0]) * X[:, 1]
    plain, quick = (
        Regressor(moves=moves, ridge=0.01, steps=10_000, random_state=0).fit(X, y).result_.cost
        for moves in ("one_weight", "auto")
    )
    assert quick < 0.8 * plain


@pytest.mark.parametrize("labels", [[5, 6, 7], ["no", "yes"], [False, True]])
def test_labels_come_back(labels):
    X = np.linspace(0, 1, 60)[:, None]
    y = np.array(labels)[(X[:, 0] * 0.999 * len(labels)).astype(int)]
    model = Classifier(random_state=0).fit(X, y)
    assert model.predict([[0], [1]]).tolist() == [labels[0], labels[-1]]
    assert model.predict_proba(X).shape == (60, len(labels))
    assert model.predict_proba(X).sum(axis=1) == pytest.approx(1)


def test_probabilities_are_near_the_true_ones():
    new, _, chance = noisy(2000, 1)
    model = Classifier(random_state=0).fit(*noisy(2000, 0)[:2])
    assert np.abs(model.predict_proba(new)[:, 1] - chance).mean() < 0.05


def test_several_outputs_of_any_scale():
    X = np.random.default_rng(0).uniform(-1, 1, (600, 2))
    y = np.column_stack((1e6 + 1e4 * X[:, 0] * X[:, 1], 1e-6 * np.sin(3 * X[:, 0])))
    model = Regressor(random_state=0).fit(X[:400], y[:400])
    assert metrics.r2_score(y[400:], model.predict(X[400:]), multioutput="raw_values").min() > 0.99


@pytest.mark.parametrize(("weights", "most"), [("ternary", 1), ("int8", 127)])
def test_weights_stay_on_their_grid(weights, most):
    model = Classifier(weights=weights, random_state=0).fit(*WINE)
    for coefficients, layer in zip(model.coefs_, model.network_.layers, strict=True):
        assert set(coefficients.ravel()) <= set(np.arange(-most, most + 1) * layer.scale)


def test_a_step_lies_midway_between_the_nearest_rows():
    X, y, _ = noisy(200, 0)
    model = Classifier((6, 4), activation="step", random_state=0).fit(X, y)
    values = model.network_.encoding.transform(X)
    for weights, biases in zip(model.coefs_[:2], model.intercepts_, strict=False):
        sums = values @ weights + biases
        divided = [unit for unit in sums.T if unit.min() < 0 <= unit.max()]
        assert divided
        for unit in divided:
            assert unit[unit >= 0].min() == pytest.approx(-unit[unit < 0].max())
        values = np.where(sums >= 0, 1, -1)
    assert model.score(X, y) > 0.8


def test_absent_synapses_stay_absent():
    rng = np.random.default_rng(0)
    mask = [rng.random((13, 6)) < 0.5, rng.random((6, 3)) < 0.8]
    for model in (
        Classifier((6,), mask=mask),
        Classifier.published(hidden_layer_sizes=6, mask=mask, steps=500),
    ):
        for coefficients, present in zip(model.fit(*WINE).coefs_, mask, strict=True):
            np.testing.assert_array_equal(coefficients != 0, present)


@pytest.mark.parametrize("more", [{}, {"weights": "ternary"}, {"hidden_layer_sizes": (6, 4)}])
def test_limits_on_weights_and_features_hold(more):
    X, y, _ = noisy(500, 0)
    sparse = Classifier(max_weights=6, random_state=0, **more).fit(X, y)
    assert sum(map(np.count_nonzero, sparse.coefs_)) <= 6
    assert sparse.score(X, y) > 0.72
    narrow = Classifier(max_features=2, random_state=0, **more).fit(X, y)
    assert narrow.coefs_[0].any(axis=1).tolist() == [True, True, False, False]


def test_noise_whose_weights_cancel_out_is_not_taken_for_a_feature():
    X, y, _ = noisy(500, 0)
    for seed in range(10):
        narrow = Classifier(max_features=2, weights="ternary", random_state=seed).fit(X, y)
        assert narrow.coefs_[0].any(axis=1).tolist() == [True, True, False, False]


def test_the_tightest_limit_leaves_a_path():
    X, y, _ = noisy(500, 0)
    assert Classifier(max_weights=2, random_state=0).fit(X, y).score(X, y) > 0.7


@pytest.mark.parametrize(
    ("cost", "loss"),
    [
        ("f1", lambda y, guess: -metrics.f1_score(y, guess)),
        ("balanced_accuracy", lambda y, guess: -metrics.balanced_accuracy_score(y, guess)),
        ([[0, 1], [10, 0]], lambda y, guess: np.array([[0, 1], [10, 0]])[y, guess].mean()),
        (None, lambda y, guess: np.where(y == 1, 10, 1) @ (y != guess) / len(y)),
    ],
)
def test_training_on_a_measure_improves_it_on_new_rows(cost, loss):
    (X, y, _), (new, truth, _) = noisy(1500, 0, -4.5), noisy(20_000, 1, -4.5)
    plain, aimed = (Classifier((4,), cost=each, random_state=0).fit(X, y) for each in ("auto", cost or loss))
    assert loss(truth, aimed.predict(new)) < loss(truth, plain.predict(new)) - 0.03
    assert aimed.result_.compiled == (cost is not None)


def test_a_score_passed_as_a_cost_is_pointed_out():
    with pytest.warns(MetannealWarning, match="pass its negative"):
        Classifier((2,), cost=lambda y, guess: (y == guess).mean(), steps=100).fit(*WINE)


def test_a_recurrent_network_learns_what_needs_memory():
    bits = np.random.default_rng(0).integers(0, 2, 401)
    X, y = bits[1:, None], bits[1:] ^ bits[:-1]
    graph = np.ones((8, 8)) * (np.arange(8) > 0)
    recurrent = Classifier(graph=graph, time_series=True, ticks=2, ridge=0.1, random_state=0)
    assert recurrent.fit(X[:150], y[:150]).score(X[150:], y[150:]) > 0.98
    assert Classifier(random_state=0).fit(X[:150], y[:150]).score(X[150:], y[150:]) < 0.6


def test_an_untidy_data_frame():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "colour": rng.choice(["red", "green", "blue"], 200),
            "size": rng.normal(size=200),
            "same": 1.0,
            "flag": rng.random(200) < 0.5,
        }
    )
    y = np.where(X.colour == "red", "warm", "cool").astype(object)
    y[0], X.loc[1:20, "size"], X.loc[199, "colour"] = "odd", np.nan, None
    model = Classifier(random_state=0, class_weight="balanced").fit(X, y)
    assert model.score(X, y) > 0.9
    assert np.isfinite(model.predict_proba(X.assign(colour="mauve", same=5.0))).all()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X), model.predict_proba(X))


def test_inside_scikit_learns_wrappers():
    search = GridSearchCV(
        make_pipeline(StandardScaler(), Classifier()),
        {"synapticannealingclassifier__steps": [0, 20_000]},
        cv=2,
    )
    assert search.fit(*WINE).best_params_ == {"synapticannealingclassifier__steps": 20_000}
    assert CalibratedClassifierCV(Classifier(), cv=2).fit(*WINE).score(*WINE) > 0.95


def test_budgets_and_chains():
    assert 4990 < Classifier(steps=5000).fit(*WINE).result_.steps <= 5000
    assert Classifier(steps=10**12, seconds=0.2).fit(*WINE).result_.stop_reason == "seconds"
    one, two = (Classifier(chains=2, n_jobs=jobs, random_state=0).fit(*WINE) for jobs in (1, 2))
    np.testing.assert_array_equal(one.coefs_[0], two.coefs_[0])
    assert len(one.result_.chains) == 2


def test_validation_error_is_traced_and_never_used():
    (X, y, _), (new, truth, _) = noisy(100, 0), noisy(100, 1)
    model = Classifier.published(steps=3000, random_state=0)
    watched, unwatched = clone(model).fit(X, y, validation=(new, truth)), model.fit(X, y)
    np.testing.assert_array_equal(watched.coefs_[0], unwatched.coefs_[0])
    assert len(watched.curve_["step"]) == 100
    assert watched.curve_["validation_error"][-1] == pytest.approx(1 - watched.score(new, truth))
    assert watched.curve_["training_error"][-1] == pytest.approx(1 - watched.score(X, y))


@pytest.mark.parametrize(
    ("parameters", "complaint"),
    [
        ({"activation": "tan"}, "Did you mean 'tanh'"),
        ({"weights": "binary"}, "ternary"),
        ({"cost": "F-one"}, "may also be a metric"),
        ({"cost": np.ones((2, 2))}, "each of the 3 classes"),
        ({"hidden_layer_sizes": (0,)}, "at least 1"),
        ({"hidden_layer_sizes": (10**5, 10**5)}, "the limit is"),
        ({"steps": -1}, "steps must be at least 0"),
        ({"seconds": -1}, "seconds must be at least 0"),
        ({"ridge": -1}, "ridge"),
        ({"mask": [np.ones((2, 2))]}, r"shapes \[\(13, 20\), \(20, 3\)\]"),
        ({"graph": np.ones((20, 20))}, "synapse into one of its first 13"),
        ({"graph": np.zeros((20, 20))}, "no input reaches"),
        ({"time_series": True}, "graph="),
        ({"max_weights": 0}, "max_weights"),
        ({"visiting": "gauss"}, "Did you mean 'gaussian'"),
        ({"moves": "discrete.flip"}, "does not fit"),
        ({"moves": "descend", "activation": "step"}, "descend needs"),
        ({"random_state": "seven"}, "seed"),
        ({"categorical_features": ["alcohl"]}, "Did you mean 'alcohol'"),
    ],
)
def test_bad_parameters_are_refused(parameters, complaint):
    with pytest.raises(ma.MetannealError, match=complaint):
        Classifier(**parameters).fit(*WINE)


@pytest.mark.parametrize(
    ("X", "y", "complaint"),
    [
        (np.empty((0, 2)), [], "0 sample"),
        (pd.DataFrame({"a": []}), [], "shape"),
        ([[1], [2]], [1, 1], "only one class"),
        ([[1], [np.inf]], [0, 1], "'x0' is infinite in data row 2"),
        ([[1], [2]], [0, np.nan], "target is missing"),
        ([[1], [2]], [0.5, 1.5], "Use a regressor"),
        ([[1], [2]], [0, 1, 1], "one target for each row"),
    ],
)
def test_bad_tables_are_refused(X, y, complaint):
    with pytest.raises(ma.MetannealError, match=complaint):
        Classifier().fit(X, y)
