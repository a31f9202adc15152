from .curves import TracesErrors
from .datasets import load_dataset
from .dependence import held_out_folds
from .encoding import Categorical, Encoding, Numeric
from .estimators import NetworkClassifier, NetworkRegressor, configured, model_factory
from .experiments import Experiment, Figure, Table
from .fixed_point import FixedInputs, FixedLayer, FixedOutputs, FixedPointNetwork
from .layers import ACTIVATIONS, GRIDS, GraphLayer, Layer
from .metrics import checked_metric, metric_of
from .network import Network
from .scores import SCORES
from .statistics import mean_and_std, paired_p_value
from .training_set import TrainingSet
from .warm_up import warm_up_model
from .windows.encoding import Windows
from .windows.features import WindowFeature

__all__ = [
    "ACTIVATIONS",
    "GRIDS",
    "SCORES",
    "Categorical",
    "Encoding",
    "Experiment",
    "Figure",
    "FixedInputs",
    "FixedLayer",
    "FixedOutputs",
    "FixedPointNetwork",
    "GraphLayer",
    "Layer",
    "Network",
    "NetworkClassifier",
    "NetworkRegressor",
    "Numeric",
    "Table",
    "TracesErrors",
    "TrainingSet",
    "WindowFeature",
    "Windows",
    "checked_metric",
    "configured",
    "held_out_folds",
    "load_dataset",
    "mean_and_std",
    "metric_of",
    "model_factory",
    "paired_p_value",
    "warm_up_model",
]
