"""Networks that compute in 32-bit integers, in the same way in Python, C and ONNX. See docs/export.md."""

from metanneal.learning.fixed_point.inputs import FixedInputs
from metanneal.learning.fixed_point.layers import FixedLayer, FixedOutputs
from metanneal.learning.fixed_point.network import FixedPointNetwork

__all__ = ["FixedInputs", "FixedLayer", "FixedOutputs", "FixedPointNetwork"]
