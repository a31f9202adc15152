"""The paper's experiments, for `metanneal reproduce`."""

from metanneal_constructive.experiments.circles import Circles
from metanneal_constructive.experiments.monk import Monk

__all__ = ["Circles", "Monk"]
