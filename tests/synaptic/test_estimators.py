import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_blobs
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import metanneal as ma
from metanneal.learning import (
    Encoding,
    FixedInputs,
    FixedLayer,
    FixedPointNetwork,
    NetworkClassifier,
    Numeric,
    load_dataset,
)
from metanneal_synaptic import SynapticAnnealingClassifier as Classifier
from metanneal_synaptic import SynapticAnnealingRegressor as Regressor

WINE = load_dataset("wine")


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
def test_classes_that_are_not_linearly_separable_are_learnt(name):
    X, y = load_dataset(name)
    assert Classifier(random_state=0).fit(X, y).score(X, y) > 0.97


def test_unscaled_inputs_through_relu_units():
    X, y = make_blobs(300, centers=[[0, 5], [5, 0], [-5, -5]], random_state=0)
    assert (
        Classifier(activation="relu", scaling="none", random_state=0).fit(1e8 * X, y).score(1e8 * X, y) > 0.9
    )


@pytest.mark.parametrize("labels", [[5, 6, 7], ["no", "yes"], [False, True]])
def test_labels_come_back(labels):
    X = np.linspace(0, 1, 60)[:, None]
    y = np.array(labels)[(X[:, 0] * 0.999 * len(labels)).astype(int)]
    model = Classifier(random_state=0).fit(X, y)
    assert model.predict([[0], [1]]).tolist() == [labels[0], labels[-1]]
    assert model.predict_proba(X).shape == (60, len(labels))
    assert model.predict_proba(X).sum(axis=1) == pytest.approx(1)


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


def test_absent_synapses_stay_absent():
    rng = np.random.default_rng(0)
    mask = [rng.random((13, 6)) < 0.5, rng.random((6, 3)) < 0.8]
    for model in (
        Classifier((6,), mask=mask),
        Classifier.published(hidden_layer_sizes=6, mask=mask, steps=500),
    ):
        for coefficients, present in zip(model.fit(*WINE).coefs_, mask, strict=True):
            np.testing.assert_array_equal(coefficients != 0, present)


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
    assert Classifier(random_state=0).fit(X, y).score(X, y) > 0.97
    # Balanced class weights make the one "odd" row as important as all 144 "cool" rows, so the model gives
    # up about a dozen of its neighbours to get it right. Judge it by the balanced accuracy that it is asked for.
    model = Classifier(random_state=0, class_weight="balanced").fit(X, y)
    assert metrics.balanced_accuracy_score(y, model.predict(X)) > 0.95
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


class Ready(NetworkClassifier):
    """A builder that returns a given network."""

    def __init__(self, network=None):
        self.network = network

    def _train(self, X, y, sample_weight):
        return self.network, None


@pytest.mark.usefixtures("interpreted")
def test_a_hybrid_predicts_with_the_annealed_weights_or_refuses_its_builder():
    X, encoding = np.linspace(-1, 1, 20)[:, None], Encoding((Numeric("x0"),))
    y, classes = (X[:, 0] > 0) * 1, np.arange(2)
    inputs = FixedInputs(
        encoding=encoding, indices=[0], shifts=[7], offsets=[0], unit_bits=7, offset_shift=0, range_bits=10
    )
    wrong = FixedPointNetwork.of(inputs, [FixedLayer([[-1]], [0])], classes)
    assert (
        ma.use("synaptic.hybrid", builder=Ready(wrong), steps=100, random_state=0).fit(X, y).score(X, y) > 0.9
    )
    space = ma.use("synaptic.weights", X=X, y=y, graph=np.eye(2, k=1))
    with pytest.raises(ma.MetannealError, match="layers, not a graph"):
        ma.use("synaptic.hybrid", builder=Ready(space.network(np.ones(2)))).fit(X, y)
