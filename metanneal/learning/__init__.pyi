from .curves import TracesErrors
from .datasets import load_dataset
from .encoding import Categorical, Encoding, Numeric
from .estimators import NetworkClassifier, NetworkRegressor, configured, model_factory
from .experiments import Experiment, Figure, Table
from .layers import ACTIVATIONS, GRIDS, GraphLayer, Layer
from .network import Network
from .training_set import TrainingSet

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
