"""Wraps a network from a model file as a fitted scikit-learn estimator."""

from typing import Any, NoReturn

import numpy as np

from metanneal.errors import InputTypeError
from metanneal.learning.estimators import NetworkClassifier, NetworkEstimator, NetworkRegressor
from metanneal.learning.network import Network


class _Loaded(NetworkEstimator):
    def __init__(self, network: Network) -> None:
        self.network = self.network_ = network
        if not network.encoding.windows:
            self.n_features_in_ = len(network.encoding.columns)
        if network.encoding.by_name:
            self.feature_names_in_ = np.array([each.name for each in network.encoding.columns], dtype=object)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> NoReturn:
        raise InputTypeError(
            "A loaded model cannot be fitted, as its file has no training settings. Fit a new estimator."
        )

    @property
    def coefs_(self) -> list[np.ndarray]:
        """One (inputs, outputs) array for each layer, acting on encoded, scaled inputs."""
        return [layer.weights for layer in self.network_.layers]

    @property
    def intercepts_(self) -> list[np.ndarray]:
        return [layer.biases for layer in self.network_.layers]

    def _ready(self, X: Any) -> Any:
        return X  # The network validates X itself and, unlike scikit-learn, accepts columns in any order.


class LoadedClassifier(_Loaded, NetworkClassifier):
    """A classifier returned by `metanneal.load`."""


class LoadedRegressor(_Loaded, NetworkRegressor):
    """A regressor returned by `metanneal.load`."""
