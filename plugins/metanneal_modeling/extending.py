"""All that a plugin needs in order to add to the modelling layer."""

from metanneal_modeling.expressions.operation import Operation
from metanneal_modeling.program.cells import Input, Journal, Output, Place

__all__ = ["Input", "Journal", "Operation", "Output", "Place"]
