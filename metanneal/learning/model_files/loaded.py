"""A network from a file, in the shape of a fitted estimator."""

from typing import Any, NoReturn

import numpy as np

from metanneal.errors import InputTypeError
from metanneal.learning.estimators import NetworkClassifier, NetworkEstimator, NetworkRegressor
from metanneal.learning.network import Network


class _Loaded(NetworkEstimator):
    def __init__(self, network: Network) -> None:
        self.network = self.network_ = network
        self.n_features_in_ = len(network.encoding.columns)
        if network.encoding.by_name:
            self.feature_names_in_ = np.array([each.name for each in network.encoding.columns], dtype=object)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> NoReturn:
        raise InputTypeError(
            "A model file holds a trained network, not the way to train it. Fit a new estimator instead."
        )

    @property
    def coefs_(self) -> list[np.ndarray]:
        """One (inputs, outputs) array for each layer, acting on encoded, scaled inputs."""
        return [layer.weights for layer in self.network_.layers]

    @property
    def intercepts_(self) -> list[np.ndarray]:
        return [layer.biases for layer in self.network_.layers]

    def _ready(self, X: Any) -> Any:
        return X  # The network checks it, and unlike scikit-learn takes columns in any order.


class LoadedClassifier(_Loaded, NetworkClassifier):
    """A classifier that `metanneal.load` read."""


class LoadedRegressor(_Loaded, NetworkRegressor):
    """A regression that `metanneal.load` read."""
