"""A gradient-descent move, to combine with the random moves."""

from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.parts import Move, Now, Random, Setup, compiled, copy_state, resolve, simd, whole
from metanneal_synaptic.costs import SquaredError
from metanneal_synaptic.kernels.activations import activation_derivative
from metanneal_synaptic.kernels.data import CHUNK
from metanneal_synaptic.kernels.losses import TotalLoss
from metanneal_synaptic.spaces import Weights


class _DescendKernel(NamedTuple):
    full: TotalLoss
    iterations: int
    node_gradients: np.ndarray
    """On one chunk of rows, the gradient of the loss by each node's value; after `backpropagate`, by its sum."""
    gradient: np.ndarray
    trial: np.ndarray
    proposal: np.ndarray
    rate: np.ndarray

    def propose(self, state: np.ndarray, now: Now, rng: Random) -> np.ndarray:
        self.descend(state)
        return self.proposal

    @compiled
    def descend(self, state: np.ndarray) -> None:
        """Steepest descent. The learning rate grows after a step that lowers the cost, and is otherwise halved."""
        copy_state(state, self.proposal)
        cost, rate = self.full.evaluate(state, np.inf), self.rate[0]
        self.compute_gradient(state)
        for _ in range(self.iterations):
            for position in range(len(state)):
                self.trial[position] = self.proposal[position] - rate * self.gradient[position]
            trial_cost = self.full.evaluate(self.trial, cost)
            if trial_cost < cost:
                cost, rate = trial_cost, rate * 1.2
                copy_state(self.trial, self.proposal)
                self.compute_gradient(self.proposal)
            else:
                rate = max(rate / 2, 1e-12)
        self.rate[0] = rate

    @compiled
    def compute_gradient(self, state: np.ndarray) -> None:
        loss, wiring = self.full.loss, self.full.scratch.wiring
        self.full.scratch.load_weights(state)
        self.gradient[:] = 0
        for start in range(0, loss.targets.shape[1], CHUNK):
            values = self.full.forward.run(start)
            self.node_gradients[:] = 0
            for output in range(len(loss.targets)):
                for at in range(0, CHUNK, simd.WIDTH):
                    node = wiring.first_output + output
                    derivative = loss.derivative(output, start + at, simd.load(values, node, at))
                    simd.store(
                        self.node_gradients, node, at, derivative * simd.load(loss.row_weights, 0, start + at)
                    )
            for node in range(wiring.nodes - 1, wiring.first_unit - 1, -1):
                self.backpropagate(node, values)

    def backpropagate(self, node: int, values: np.ndarray) -> None:
        node_gradients, weights, wiring = (
            self.node_gradients,
            self.full.scratch.weights,
            self.full.scratch.wiring,
        )
        kind = wiring.hidden_kind if node < wiring.first_output else wiring.output_kind
        for at in range(0, CHUNK, simd.WIDTH):
            simd.store(
                node_gradients,
                node,
                at,
                simd.load(node_gradients, node, at)
                * activation_derivative(kind, simd.load(values, node, at)),
            )
        for synapse in range(wiring.starts[node], wiring.starts[node + 1]):
            source, weight_gradient = wiring.sources[synapse], simd.filled(0.0)
            for at in range(0, CHUNK, simd.WIDTH):
                weight_gradient = weight_gradient + simd.load(node_gradients, node, at) * simd.load(
                    values, source, at
                )
                simd.store(
                    node_gradients,
                    source,
                    at,
                    simd.load(node_gradients, source, at)
                    + weights[synapse] * simd.load(node_gradients, node, at),
                )
            self.gradient[synapse] += simd.total(weight_gradient)


def _differentiable_cost(given: Any) -> Any:
    cost = resolve(given, "costs", prefer="synaptic")
    if not isinstance(cost, SquaredError):
        raise InputError(
            f"descend has no gradient for the cost {given!r:.60}. Use squared_error, margin or smooth_margin."
        )
    return cost


@attrs.frozen
class Descend(Move):
    """Proposes the result of `iterations` steps of steepest descent on `cost`.

    A proposal is slow, so set `every`, or give this move a small weight.
    """

    cost: Any = attrs.field(default="squared_error", converter=_differentiable_cost)
    iterations: int = attrs.field(default=20, validator=whole(1, 10_000))
    every: int | None = attrs.field(default=None, validator=whole(2, optional=True))

    space_type = Weights

    def check_fits(self, space: Any) -> None:
        super().check_fits(space)
        self.cost.check_fits(space)
        if space.topology.ticks or space.grid != "float" or space.activation in ("step", "power_series"):
            raise InputError(
                "descend needs layers of tanh or relu units with float weights. Use one_weight instead."
            )

    def kernel(self, setup: Setup) -> Any:
        space: Weights = setup.space
        full = TotalLoss(*space.forward(), self.cost.loss(space))
        vectors = np.zeros(space.size), np.zeros(space.size), np.zeros(space.size)
        rate = np.array([0.1 / space.training_set.weights.sum()])
        return _DescendKernel(
            full, self.iterations, simd.aligned_zeros(space.topology.nodes, CHUNK), *vectors, rate
        )
