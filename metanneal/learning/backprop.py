"""Backpropagation with the settings that the thesis compares synaptic annealing with."""

from typing import Any, ClassVar

import attrs
import numpy as np
from sklearn.utils import check_random_state

from metanneal.errors import InputError
from metanneal.learning.curves import TracesErrors
from metanneal.learning.estimators import NetworkClassifier
from metanneal.learning.layers import Layer
from metanneal.learning.network import Network
from metanneal.learning.training_set import TrainingSet
from metanneal.parts import check_number, check_whole, compiled, reorder_sums

_EPOCHS_PER_CALL = 500
_F = np.float32


@reorder_sums
def _forward(weights: np.ndarray, inputs: np.ndarray, outputs: np.ndarray) -> None:
    """Compute one tanh layer. Arrays are (units, samples), and the last input is all ones, for the bias."""
    for unit in range(len(weights)):
        sums = outputs[unit]
        sums[:] = 0
        for source in range(len(inputs)):
            weight, line = weights[unit, source], inputs[source]
            for row in range(len(sums)):
                sums[row] += weight * line[row]
        for row in range(len(sums)):  # Lambert's continued fraction vectorises, and is within 1e-4 of tanh.
            x = min(max(sums[row], _F(-4.97)), _F(4.97))
            s = x * x
            numerator = x * (_F(135135) + s * (_F(17325) + s * (_F(378) + s)))
            sums[row] = numerator / (_F(135135) + s * (_F(62370) + s * (_F(3150) + s * _F(28))))


@reorder_sums
def _update(layer: np.ndarray, deltas: np.ndarray, inputs: np.ndarray, rate: float, momentum: float) -> None:
    """Take one gradient step with momentum. `layer[0]` holds the weights and `layer[1]` their velocities."""
    for unit in range(layer.shape[1]):
        for source in range(len(inputs)):
            gradient, delta, line = _F(0), deltas[unit], inputs[source]
            for row in range(len(line)):
                gradient += delta[row] * line[row]
            layer[1, unit, source] = momentum * layer[1, unit, source] - rate * gradient
            layer[0, unit, source] += layer[1, unit, source]


@compiled
@reorder_sums
def _run(
    first: Any,
    second: Any,
    inputs: Any,
    targets: Any,
    row_weights: Any,
    epochs: int,
    rate: float,
    momentum: float,
) -> None:
    hidden, outputs = np.ones((first.shape[1] + 1, len(row_weights)), _F), np.empty_like(targets)
    deltas = np.empty_like(hidden)
    for _ in range(epochs):
        _forward(first[0], inputs, hidden)
        _forward(second[0], hidden, outputs)
        deltas[:] = 0
        for output in range(len(targets)):
            values, target = outputs[output], targets[output]
            for row in range(len(row_weights)):
                values[row] = (
                    (values[row] - target[row]) * (_F(1) - values[row] * values[row]) * row_weights[row]
                )
            for unit in range(first.shape[1]):
                weight, delta, activations = second[0, output, unit], deltas[unit], hidden[unit]
                for row in range(len(row_weights)):
                    delta[row] += weight * values[row] * (_F(1) - activations[row] * activations[row])
        _update(second, outputs, hidden, rate, momentum)
        _update(first, deltas, inputs, rate, momentum)


@attrs.define(slots=False, eq=False, repr=False)
class Backprop(TracesErrors, NetworkClassifier):
    """Full-batch descent with momentum on half the mean squared error: tanh throughout, targets of 0 and 1.

    The learning rate is divided by 10 every `decay_every` of the `steps` epochs.
    """

    hidden_layer_sizes: Any = (20,)
    steps: int = 300_000
    learning_rate: float = 0.01
    decay_every: int = 50_000
    momentum: float = 0.9
    random_state: Any = None

    _holds_out_rows: ClassVar[bool] = False

    def _train(self, X: Any, y: np.ndarray, sample_weight: np.ndarray) -> tuple[Network, Any]:
        if np.size(self.hidden_layer_sizes) != 1:
            raise InputError("backprop supports only one hidden layer. Use mlp for more.")
        units = check_whole("hidden_layer_sizes", np.ravel(self.hidden_layer_sizes)[0], 1, 100_000)
        epochs, period = check_whole("steps", self.steps), check_whole("decay_every", self.decay_every, 1)
        rate = check_number("learning_rate", self.learning_rate, above=0)
        momentum = check_number("momentum", self.momentum, at_least=0, below=1)
        table = TrainingSet.from_table(X, y, sample_weight=sample_weight, scaling="range")
        inputs = np.vstack((table.inputs.T, np.ones(len(table.inputs)))).astype(_F, order="C")
        targets = (table.targets == np.arange(table.targets.max() + 1)[:, None]).astype(_F)
        row_weights = (table.weights / table.weights.sum()).astype(_F)
        layers = np.zeros((2, units, len(inputs)), _F), np.zeros((2, len(targets), units + 1), _F)
        rng = check_random_state(self.random_state)
        for layer in layers:
            layer[0] = rng.uniform(-0.1, 0.1, layer[0].shape)

        def network() -> Network:
            return table.network([Layer(layer[0, :, :-1].T, layer[0, :, -1], "tanh") for layer in layers])

        done = 0
        while done < epochs:
            count = min(_EPOCHS_PER_CALL, epochs - done, period - done % period)
            _run(*layers, inputs, targets, row_weights, count, rate * 0.1 ** (done // period), momentum)
            done += count
            if self._curve:
                self._curve.record(done, network())
        return network(), None

    def _remark(self) -> str:
        return "gradients"
