"""Quantisation-aware training, as a peer for compact.py: Adam with a straight-through estimator.

It starts from a float fit, and learns each layer's step size (Esser et al., "Learned Step Size Quantization").
Its bytes are counted as those of the int8 MLP, with fewer bits for a weight.
"""

from itertools import pairwise

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import KFold

from metanneal.learning.sized_baselines import SizedTable

BITS = (2, 3, 4, 8)
FLOAT_STEPS, QUANTISED_STEPS, BATCH = 300, 500, 256


class Network:
    def __init__(self, sizes, bits, rng):
        self.largest = 2 ** (np.broadcast_to(bits, len(sizes) - 1) - 1) - 1
        self.weights = [rng.normal(0, a**-0.5, (a, b)) for a, b in pairwise(sizes)]
        self.biases = [np.zeros(b) for b in sizes[1:]]
        self.log_steps = None

    def levels(self, layer):
        exact = self.weights[layer] / np.exp(self.log_steps[layer])
        return exact, exact.round().clip(-self.largest[layer] - 1, self.largest[layer])

    def forward(self, X):
        layers = range(len(self.weights))
        used = self.weights
        if self.log_steps is not None:
            used = [self.levels(layer)[1] * np.exp(self.log_steps[layer]) for layer in layers]
        values = [X]
        for layer in layers:
            sums = values[-1] @ used[layer] + self.biases[layer]
            values.append(sums if layer == layers[-1] else np.maximum(sums, 0))
        scores = values.pop()
        return used, values, np.hstack((0 * scores, scores)) if scores.shape[1] == 1 else scores

    def gradients(self, X, y, ridge):
        used, values, scores = self.forward(X)
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        error = odds / odds.sum(axis=1, keepdims=True)
        error[np.arange(len(y)), y] -= 1
        error = error[:, -used[-1].shape[1] :] / len(y)
        weights, biases, steps = [], [], np.zeros(len(used))
        for layer in reversed(range(len(used))):
            gradient = values[layer].T @ error + ridge * used[layer]
            if self.log_steps is not None:
                exact, levels = self.levels(layer)
                inside = np.abs(exact - levels) <= 0.5
                steps[layer] = (gradient * (levels - exact * inside)).sum()
                gradient = gradient * (inside | (gradient * exact > 0))
            weights.insert(0, gradient)
            biases.insert(0, error.sum(axis=0))
            error = (error @ used[layer].T) * (values[layer] > 0) if layer else None
        return [*weights, *biases, steps]

    def train(self, X, y, steps, rate, rng):
        parameters = [*self.weights, *self.biases, *([] if self.log_steps is None else [self.log_steps])]
        means, squares = ([np.zeros_like(each) for each in parameters] for _ in range(2))
        for step in range(1, steps + 1):
            rows = rng.integers(len(y), size=BATCH) if len(y) > BATCH else slice(None)
            gradients = self.gradients(X[rows], y[rows], 1 / len(y))
            size = rate * (1 + np.cos(np.pi * step / steps)) / 2 * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
            for value, gradient, mean, square in zip(parameters, gradients, means, squares, strict=False):
                mean += 0.1 * (gradient - mean)
                square += 0.01 * (gradient**2 - square)
                value -= size * mean / (np.sqrt(square) + 1e-8)

    def fit(self, X, y, rng):
        self.train(X, y, FLOAT_STEPS, 0.05, rng)
        self.log_steps = np.log(list(map(self.best_step, self.weights, self.largest)))
        self.train(X, y, QUANTISED_STEPS, 0.02, rng)
        return self

    def best_step(self, weights, largest):
        def error(step):
            return (((weights / step).round().clip(-largest - 1, largest) * step - weights) ** 2).sum()

        return min((np.abs(weights).max() + 1e-9) / largest * np.geomspace(0.1, 1, 20), key=error)

    def predict(self, X):
        return self.forward(X)[2].argmax(axis=1)


class QuantisationAware(ClassifierMixin, BaseEstimator):
    def __init__(self, max_bytes=256, random_state=None):
        self.max_bytes, self.random_state = max_bytes, random_state

    def fit(self, X, y):
        self.classes_, y = np.unique(y, return_inverse=True)
        training, test = next(KFold(3, shuffle=True, random_state=0).split(X))
        whole, part = (
            SizedTable.of(X, y, rows, True, self.max_bytes, self.random_state)
            for rows in (slice(None), training)
        )
        shapes = [
            (widths, bits)
            for bits in BITS
            for widths in ([], *([width] for width in whole.widths(bits)[::2]))
            if whole.most_inputs(widths, bits)
        ]
        trials = [self.trained(part, *shape) for shape in shapes]
        scores = [np.mean(network.predict(X[test][:, inputs]) == y[test]) for network, inputs in trials]
        best = len(scores) - 1 - np.argmax(scores[::-1])  # Of equal scores, the most bits.
        self.network_, self.inputs_ = self.trained(whole, *shapes[best])
        self.validation_score_, self.n_bytes_ = scores[best], whole.dense_bytes(self.inputs_, *shapes[best])
        return self

    def trained(self, table, widths, bits):
        inputs, rng = (
            table.ranking[: table.most_inputs(widths, bits)],
            np.random.default_rng(self.random_state),
        )
        network = Network([len(inputs), *widths, table.outputs], bits, rng)
        return network.fit(table.X[:, inputs], table.y, rng), inputs

    def predict(self, X):
        return self.classes_[self.network_.predict(X[:, self.inputs_])]


def accuracy_at_shape_of(compact, X, y, X_test, y_test):
    """Train the inputs, products, units and bits that a compact network chose. The biases stay real."""
    inputs, layers = compact.inputs, compact.fixed_layers
    training, test = (inputs.transform(each) / inputs.one for each in (X, X_test))
    bits = [max(compact.packed().fields[f"weight{at}"].bits, 2) for at in range(len(layers))]
    rng = np.random.default_rng(0)
    network = Network([training.shape[1], *(len(layer.biases) for layer in layers)], bits, rng)
    network.fit(training, np.searchsorted(compact.classes, y), rng)
    return np.mean(compact.classes[network.predict(test)] == y_test)
