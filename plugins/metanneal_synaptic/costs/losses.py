"""Losses: costs that sum a differentiable function of the outputs over the rows."""

from typing import Any, ClassVar

import attrs
import numpy as np

from metanneal.parts import Setup, simd
from metanneal_synaptic.costs.base import WeightsCost
from metanneal_synaptic.kernels.losses import HINGE, SIXTH, SQUARE, Loss, TotalLoss
from metanneal_synaptic.kernels.weight_delta.loss import CachedLoss
from metanneal_synaptic.kernels.weight_delta.network_cache import new_network_cache
from metanneal_synaptic.kernels.weight_delta.unit_cache import new_unit_cache
from metanneal_synaptic.spaces import Weights


@attrs.frozen
class SquaredError(WeightsCost):
    """The sum of squared errors.

    The target is 1 for the output of a row's class, and 0 (tanh outputs) or -1 (identity) for the others.
    """

    precision: float = attrs.field(default=1e-3, kw_only=True, repr=False, alias="_precision")
    loss_kind: ClassVar[int] = SQUARE

    def loss(self, space: Weights) -> Loss:
        targets, outputs = space.rows.targets, space.topology.sizes[-1]
        if space.training_set.classes is not None:
            low = 0 if self.loss_kind == SQUARE and space.output_activation == "tanh" else -1
            targets = simd.aligned_zeros(outputs, targets.shape[1])
            targets[:] = np.where(space.is_true_class(space.rows.targets), 1, low)
        return Loss(targets, space.rows.weights, self.loss_kind, space.topology.first_output)

    def kernel(self, setup: Setup) -> Any:
        space: Weights = setup.space
        loss, topology = self.loss(space), space.topology
        full = TotalLoss(*space.forward(), loss)
        if topology.ticks:
            return full
        cache = new_network_cache(space.wiring, space.rows)
        last_hidden = max(topology.first_unit, int(topology.layer_starts[-3]))
        first_fast_unit = last_hidden if space.output_activation == "identity" else topology.nodes
        return CachedLoss(full, loss, cache, new_unit_cache(cache, loss), first_fast_unit)


@attrs.frozen
class Margin(SquaredError):
    """The sum of max(0, 1 - target * output)^2, with a target of 1 for a row's class and -1 for the others."""

    needs_classes: ClassVar[bool] = True
    loss_kind: ClassVar[int] = HINGE


@attrs.frozen
class SmoothMargin(Margin):
    """The sum of (1 - target * output / 3)^6: like margin, but a delta is as fast for any number of classes."""

    loss_kind: ClassVar[int] = SIXTH


def default_loss(space: Weights) -> SquaredError:
    """The loss that `cost="auto"` selects."""
    if space.training_set.classes is None:
        return SquaredError()
    smooth_is_faster = (
        space.topology.sizes[-1] > 1 and space.output_activation == "identity" and not space.topology.ticks
    )
    # relu units pass large unscaled inputs on, and their sixth powers would dominate the loss.
    outputs_are_moderate = space.activation != "relu" or np.abs(space.training_set.inputs).max() < 500
    return SmoothMargin() if smooth_is_faster and outputs_are_moderate else Margin()
