"""Costs of a network's weights. All but `weight_norm` are on the scale of a sum over the rows."""

from typing import Any, ClassVar

import attrs
import numpy as np

from metanneal.parts import Setup
from metanneal_synaptic.costs.base import WeightsCost
from metanneal_synaptic.kernels.losses import HINGE, SIXTH, SQUARE, Loss, TotalLoss
from metanneal_synaptic.kernels.weight_delta.loss import CachedLoss
from metanneal_synaptic.kernels.weight_delta.network_cache import new_cache
from metanneal_synaptic.kernels.weight_delta.unit_cache import new_visit
from metanneal_synaptic.lanes import aligned_zeros
from metanneal_synaptic.spaces import Weights


@attrs.frozen
class SquaredError(WeightsCost):
    """The sum of squared errors. A class's output aims at 1, and the others at 0 (tanh) or -1 (identity)."""

    precision: float = attrs.field(default=1e-3, kw_only=True, repr=False, alias="_precision")
    shape: ClassVar[int] = SQUARE

    def loss(self, space: Weights) -> Loss:
        goals, outputs = space.rows.truth, space.topology.sizes[-1]
        if space.training_set.classes is not None:
            low = 0 if self.shape == SQUARE and space.output_activation == "tanh" else -1
            goals = aligned_zeros(outputs, goals.shape[1])
            goals[:] = np.where(space.is_goal(space.rows.truth), 1, low)
        return Loss(goals, space.rows.weights, self.shape, space.topology.first_output)

    def kernel(self, setup: Setup) -> Any:
        space: Weights = setup.space
        loss, topology = self.loss(space), space.topology
        in_full = TotalLoss(*space.forward(), loss)
        if topology.ticks:
            return in_full
        cache = new_cache(space.wiring, space.rows)
        last_hidden = max(topology.first_unit, int(topology.layer_starts[-3]))
        shortcut_from = last_hidden if space.output_activation == "identity" else topology.nodes
        return CachedLoss(in_full, loss, cache, new_visit(cache, loss), shortcut_from)


@attrs.frozen
class Margin(SquaredError):
    """The sum of max(0, 1 - goal * output)^2, with a goal of 1 for a row's class and -1 for the others."""

    needs_classes: ClassVar[bool] = True
    shape: ClassVar[int] = HINGE


@attrs.frozen
class SmoothMargin(Margin):
    """The sum of (1 - goal * output / 3)^6: like margin, but a weight's price does not grow with the classes."""

    shape: ClassVar[int] = SIXTH


def usual_loss(space: Weights) -> SquaredError:
    if space.training_set.classes is None:
        return SquaredError()
    is_quicker = (
        space.topology.sizes[-1] > 1 and space.output_activation == "identity" and not space.topology.ticks
    )
    # Unscaled inputs can pass through relu units, and their sixth powers would swamp all else.
    is_tame = space.activation != "relu" or np.abs(space.training_set.inputs).max() < 500
    return SmoothMargin() if is_quicker and is_tame else Margin()
