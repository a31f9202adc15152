"""A move that goes down the gradient, for mixing with the random ones."""

from typing import Any, NamedTuple

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.parts import Move, Now, Random, Setup, compiled, copy_state, resolve, whole
from metanneal_synaptic.costs import SquaredError
from metanneal_synaptic.kernels.activations import slope
from metanneal_synaptic.kernels.data import CHUNK
from metanneal_synaptic.kernels.losses import TotalLoss
from metanneal_synaptic.lanes import WIDTH, aligned_zeros, filled, load, store, total
from metanneal_synaptic.spaces import Weights


class _Descent(NamedTuple):
    in_full: TotalLoss
    iterations: int
    blame: np.ndarray
    """For a chunk of rows, the loss's derivative by each node's value, and then by its sum."""
    gradient: np.ndarray
    trial: np.ndarray
    proposal: np.ndarray
    rate: np.ndarray

    def propose(self, state: np.ndarray, now: Now, rng: Random) -> np.ndarray:
        self.descend(state)
        return self.proposal

    @compiled
    def descend(self, state: np.ndarray) -> None:
        """Steepest descent, with a rate that grows after a gain and is halved after a loss."""
        copy_state(state, self.proposal)
        cost, rate = self.in_full.evaluate(state, np.inf), self.rate[0]
        self.differentiate(state)
        for _ in range(self.iterations):
            for position in range(len(state)):
                self.trial[position] = self.proposal[position] - rate * self.gradient[position]
            reached = self.in_full.evaluate(self.trial, cost)
            if reached < cost:
                cost, rate = reached, rate * 1.2
                copy_state(self.trial, self.proposal)
                self.differentiate(self.proposal)
            else:
                rate = max(rate / 2, 1e-12)
        self.rate[0] = rate

    @compiled
    def differentiate(self, state: np.ndarray) -> None:
        loss, wiring = self.in_full.loss, self.in_full.scratch.wiring
        self.in_full.scratch.take(state)
        self.gradient[:] = 0
        for start in range(0, loss.goals.shape[1], CHUNK):
            values = self.in_full.forward.run(start)
            self.blame[:] = 0
            for output in range(len(loss.goals)):
                for at in range(0, CHUNK, WIDTH):
                    node = wiring.first_output + output
                    rate = loss.slope(output, start + at, load(values, node, at))
                    store(self.blame, node, at, rate * load(loss.row_weights, 0, start + at))
            for node in range(wiring.nodes - 1, wiring.first_unit - 1, -1):
                self.pass_back(node, values)

    def pass_back(self, node: int, values: np.ndarray) -> None:
        blame, weights, wiring = self.blame, self.in_full.scratch.weights, self.in_full.scratch.wiring
        kind = wiring.hidden_kind if node < wiring.first_output else wiring.output_kind
        for at in range(0, CHUNK, WIDTH):
            store(blame, node, at, load(blame, node, at) * slope(kind, load(values, node, at)))
        for synapse in range(wiring.starts[node], wiring.starts[node + 1]):
            source, derivative = wiring.sources[synapse], filled(0.0)
            for at in range(0, CHUNK, WIDTH):
                derivative = derivative + load(blame, node, at) * load(values, source, at)
                store(blame, source, at, load(blame, source, at) + weights[synapse] * load(blame, node, at))
            self.gradient[synapse] += total(derivative)


def _smooth_cost(given: Any) -> Any:
    cost = resolve(given, "costs", prefer="synaptic")
    if not isinstance(cost, SquaredError):
        raise InputError(
            f"cost must be squared_error, margin or smooth_margin, which have gradients; not {given!r:.60}."
        )
    return cost


@attrs.frozen
class Descend(Move):
    """Proposes where some steps of steepest descent on `cost` lead. Give it `every`, or a small weight."""

    cost: Any = attrs.field(default="squared_error", converter=_smooth_cost)
    iterations: int = attrs.field(default=20, validator=whole(1, 10_000))
    every: int | None = attrs.field(default=None, validator=whole(2, optional=True))

    space_type = Weights

    def check_fits(self, space: Any) -> None:
        super().check_fits(space)
        self.cost.check_fits(space)
        if space.topology.ticks or space.grid != "float" or space.activation in ("step", "power_series"):
            raise InputError("descend needs layers of tanh or relu units with float weights. Use one_weight.")

    def kernel(self, setup: Setup) -> Any:
        space: Weights = setup.space
        in_full = TotalLoss(*space.forward(), self.cost.loss(space))
        vectors = np.zeros(space.size), np.zeros(space.size), np.zeros(space.size)
        rate = np.array([0.1 / space.training_set.weights.sum()])
        return _Descent(in_full, self.iterations, aligned_zeros(space.topology.nodes, CHUNK), *vectors, rate)
