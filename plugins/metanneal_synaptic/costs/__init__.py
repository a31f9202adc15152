"""Costs of a network's weights. The losses and metrics are on the scale of a sum over the rows."""

from metanneal_synaptic.costs.losses import Margin, SmoothMargin, SquaredError, default_loss
from metanneal_synaptic.costs.metrics import Metric, Misclassified
from metanneal_synaptic.costs.regularisation import Anchor, WeightNorm

__all__ = [
    "Anchor",
    "Margin",
    "Metric",
    "Misclassified",
    "SmoothMargin",
    "SquaredError",
    "WeightNorm",
    "default_loss",
]
