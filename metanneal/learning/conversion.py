"""Turns scikit-learn's fitted linear models and MLPs into a `Network`, which can be saved and exported."""

import warnings
from typing import Any

import attrs
import numpy as np
from scipy.special import softmax
from sklearn import linear_model, neural_network
from sklearn.base import BaseEstimator, TransformerMixin, is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from metanneal.errors import InputError
from metanneal.learning.columns import Columns
from metanneal.learning.encoding import Encoding, Numeric
from metanneal.learning.layers import Layer
from metanneal.learning.network import Network
from metanneal.learning.outliers.features import robustly_scaled
from metanneal.learning.outliers.targets import scaled_targets

_LINEAR = (linear_model.LogisticRegression, linear_model.Ridge, linear_model.LinearRegression)
_MLPS = (neural_network.MLPClassifier, neural_network.MLPRegressor)
_MOST_CLASSES = 20
"""An encoder is not told the task. It takes a target of more numbers than this for a regression's."""
_PROBES = 32


class Encoder(TransformerMixin, BaseEstimator):
    """A transformer that gives other models the same encoded inputs as our networks."""

    def fit(self, X: Any, y: Any = None) -> "Encoder":
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """Unlike `transform`, it treats the glitches among these rows as missing."""
        table = Columns(X)
        encoding = Encoding.unscaled(table, "from_dtype")
        codes, weights = encoding.codes(table), np.ones(table.rows)
        targets = np.zeros(table.rows, np.int64) if y is None else np.asarray(y)
        if targets.dtype.kind in "iuf" and (targets.ndim > 1 or len(np.unique(targets)) > _MOST_CLASSES):
            targets = scaled_targets(
                encoding, codes, targets.reshape(table.rows, -1) * 1.0, weights, "standard"
            )[1]
        else:
            targets = np.unique(targets.reshape(table.rows, -1)[:, 0], return_inverse=True)[1]
        self.encoding_, glitches = robustly_scaled(encoding, codes, targets, weights, "standard")
        return self.encoding_.inputs(np.where(glitches, np.nan, codes))

    def transform(self, X: Any) -> np.ndarray:
        return self.encoding_.transform(X)


def is_convertible(model: Any) -> bool:
    """Whether `converted` takes this model once it is fitted, alone or behind an encoder or a standard scaler."""
    if isinstance(model, Pipeline):
        *before, model = (step for _, step in model.steps)
        if [type(step) for step in before] not in ([], [Encoder], [StandardScaler]):
            return False
    if isinstance(model, TransformedTargetRegressor) and type(model.transformer) is StandardScaler:
        model = model.regressor
    if type(model) in _MLPS:
        return model.activation != "logistic" and getattr(model, "loss", None) != "poisson"
    return type(model) in _LINEAR


def converted(fitted: Any) -> Network:
    steps = [step for _, step in fitted.steps] if isinstance(fitted, Pipeline) else [fitted]
    model, target_scaler = steps[-1], None
    if isinstance(model, TransformedTargetRegressor):
        model, target_scaler = model.regressor_, model.transformer_
    layers = _layers(model)
    _check_same_function(model, layers)
    if isinstance(steps[0], Encoder):
        encoding = steps[0].encoding_
    else:
        names = getattr(steps[0], "feature_names_in_", None)
        shown = [f"x{at}" for at in range(len(layers[0].weights))] if names is None else list(names)
        encoding = Encoding(_scaled(shown, steps[0] if len(steps) > 1 else None), names is not None)
    if is_classifier(model):
        return Network(encoding, layers, model.classes_)
    return Network(
        encoding, layers, None, _scaled([f"y{at}" for at in range(layers[-1].units)], target_scaler)
    )


def _layers(model: Any) -> tuple[Layer, ...]:
    if isinstance(model, _LINEAR):
        is_sparse = hasattr(model.coef_, "toarray")
        weights = np.atleast_2d(model.coef_.toarray() if is_sparse else model.coef_).T
        return (Layer(weights, np.broadcast_to(model.intercept_, weights.shape[1])),)
    layers = [Layer(*pair, model.activation) for pair in zip(model.coefs_, model.intercepts_, strict=True)]
    return (*layers[:-1], attrs.evolve(layers[-1], activation="identity"))


def _check_same_function(model: Any, layers: tuple[Layer, ...]) -> None:
    """Compare answers, since what scikit-learn makes of the weights depends on its settings, data and version."""
    # Small sums keep probabilities away from 0 and 1, where any two rules agree.
    weights = layers[0].weights
    probes = np.random.default_rng(0).normal(size=(_PROBES, len(weights))) / (1 + np.linalg.norm(weights))
    values = probes
    for layer in layers:
        values = layer.forward(values)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # The probes have no column names.
        expected = model.predict_proba(probes) if is_classifier(model) else model.predict(probes)
    name = type(model).__name__
    if is_classifier(model):
        if getattr(model, "out_activation_", "") == "logistic" and values.shape[1] > 1:
            raise InputError(
                f"This {name} is multilabel, but a network predicts one class for each row. Fit a classifier for "
                "each label, or store this one with joblib.dump."
            )
        values = softmax(np.hstack((0 * values, values)) if values.shape[1] == 1 else values, axis=1)
    is_whole = not is_classifier(model) or len(model.classes_) == values.shape[1]
    if not (is_whole and np.allclose(values, expected.reshape(_PROBES, -1), rtol=1e-4, atol=1e-4)):
        raise InputError(
            f"This {name} would answer differently as a network, whose probabilities are a softmax over two "
            "classes or more. Fit it with the default solver and settings, or store it with joblib.dump."
        )


def _scaled(names: list[str], scaler: Any) -> tuple[Numeric, ...]:
    centers = scaler.mean_ if scaler and scaler.with_mean else np.zeros(len(names))
    scales = scaler.scale_ if scaler and scaler.with_std else np.ones(len(names))
    return tuple(
        Numeric(name, float(center), float(center), float(scale))
        for name, center, scale in zip(names, centers, scales, strict=True)
    )
