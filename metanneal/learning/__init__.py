"""All that a plugin needs in order to train, describe or export a network. docs/models.md explains it."""

import importlib
from typing import TYPE_CHECKING, Any

from metanneal.learning.curves import TracesErrors
from metanneal.learning.encoding import Categorical, Encoding, Numeric
from metanneal.learning.experiments import Experiment, Figure, Table
from metanneal.learning.layers import ACTIVATIONS, GRIDS, GraphLayer, Layer
from metanneal.learning.network import Network
from metanneal.learning.training_set import TrainingSet

if TYPE_CHECKING:
    from metanneal.learning.datasets import load_dataset
    from metanneal.learning.estimators import NetworkClassifier, NetworkRegressor, configured, model_factory

__all__ = [
    "ACTIVATIONS",
    "GRIDS",
    "Categorical",
    "Encoding",
    "Experiment",
    "Figure",
    "GraphLayer",
    "Layer",
    "Network",
    "NetworkClassifier",
    "NetworkRegressor",
    "Numeric",
    "Table",
    "TracesErrors",
    "TrainingSet",
    "configured",
    "load_dataset",
    "model_factory",
]

# Imported on first use, because they load scikit-learn.
_HOMES = {
    "NetworkClassifier": "estimators",
    "NetworkRegressor": "estimators",
    "configured": "estimators",
    "model_factory": "estimators",
    "load_dataset": "datasets",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
