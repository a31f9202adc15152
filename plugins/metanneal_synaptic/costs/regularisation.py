"""Regularisation terms: squared distances from zero or from a given state."""

from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.parts import Setup, number, unsigned
from metanneal_synaptic.costs.base import WeightsCost
from metanneal_synaptic.kernels.wiring import Change


class _SquaredDistance(NamedTuple):
    factors: np.ndarray
    center: np.ndarray

    def evaluate(self, state: np.ndarray) -> float:
        norm = 0.0
        for position in range(len(state)):
            norm += self.factors[position] * (state[position] - self.center[position]) ** 2
        return norm

    def delta_weight(self, state: np.ndarray, change: Change) -> float:
        position = unsigned(change[0])
        before, after = state[position] - self.center[position], change[1] - self.center[position]
        return self.factors[position] * (after - before) * (after + before)


@attrs.frozen
class WeightNorm(WeightsCost):
    """The sum of squared weights. Biases and power-series coefficients are weighted by `bias_share`."""

    bias_share: float = attrs.field(default=0.01, validator=number(at_least=0))

    def kernel(self, setup: Setup) -> Any:
        return _SquaredDistance(
            np.where(setup.space.wiring.sources > 0, 1.0, self.bias_share), np.zeros(setup.space.size)
        )


@attrs.frozen(eq=False)
class Anchor(WeightsCost):
    """The squared distance from `center`. Output biases only set decision thresholds, so they barely count."""

    center: np.ndarray

    def kernel(self, setup: Setup) -> Any:
        wiring = setup.space.wiring
        is_output_bias = (wiring.sources == 0) & (wiring.targets >= wiring.first_output)
        return _SquaredDistance(np.where(is_output_bias, 1e-4, 1.0), self.center)
