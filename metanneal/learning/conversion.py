"""Turns scikit-learn's fitted linear models and MLPs into a `Network`, which can be saved and exported."""

from typing import Any

import attrs
import numpy as np
from sklearn import linear_model, neural_network
from sklearn.base import BaseEstimator, TransformerMixin, is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from metanneal.learning.columns import Columns
from metanneal.learning.encoding import Encoding, Numeric
from metanneal.learning.layers import Layer
from metanneal.learning.network import Network

_LINEAR = (linear_model.LogisticRegression, linear_model.Ridge, linear_model.LinearRegression)
_MLPS = (neural_network.MLPClassifier, neural_network.MLPRegressor)


class Encoder(TransformerMixin, BaseEstimator):
    """A transformer that gives other models the same encoded inputs as our networks."""

    def fit(self, X: Any, y: Any = None) -> "Encoder":
        table = Columns(X)
        encoding = Encoding.unscaled(table, "from_dtype")
        self.encoding_ = encoding.scaled_to(encoding.codes(table), np.ones(table.rows), "standard")
        return self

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
        weights = np.atleast_2d(model.coef_).T
        return (Layer(weights, np.broadcast_to(model.intercept_, weights.shape[1])),)
    layers = [Layer(*pair, model.activation) for pair in zip(model.coefs_, model.intercepts_, strict=True)]
    return (*layers[:-1], attrs.evolve(layers[-1], activation="identity"))


def _scaled(names: list[str], scaler: Any) -> tuple[Numeric, ...]:
    centers = scaler.mean_ if scaler and scaler.with_mean else np.zeros(len(names))
    scales = scaler.scale_ if scaler and scaler.with_std else np.ones(len(names))
    return tuple(
        Numeric(name, float(center), float(center), float(scale))
        for name, center, scale in zip(names, centers, scales, strict=True)
    )
