"""What rows that a stage did not see say about its network."""

import numpy as np

from metanneal_synaptic.spaces import Weights

_MOST_ROWS = 4000
_SHARPNESSES = np.geomspace(0.25, 16, 37)
_USUAL_SHARPNESS = 2.5


class HeldOut:
    """The rows after a space's own."""

    def __init__(self, space: Weights, state: np.ndarray) -> None:
        table, rows = space.training_set, slice(space.row_count, space.row_count + _MOST_ROWS)
        first = 0 if space.time_series else space.row_count
        inputs = table.inputs[first : rows.stop]
        outputs = table.network(space.layers(state)).forward(inputs)
        self.outputs, self.targets, self.weights = (
            outputs[rows.start - first :],
            table.targets[rows],
            table.weights[rows],
        )
        self.is_regression = table.classes is None

    def losses(self) -> np.ndarray:
        """Each row's, times its weight."""
        if self.is_regression:
            return ((self.outputs - self.targets) ** 2).sum(axis=1) * self.weights
        count = self.outputs.shape[1]
        goals = np.where(self.targets[:, None] == (np.arange(count) if count > 1 else 1), 1, -1)
        return (np.maximum(1 - goals * self.outputs, 0) ** 2).sum(axis=1) * self.weights

    def sharpness(self) -> float:
        """The factor on the scores that makes their softmax the best forecast of these rows' classes."""
        if self.is_regression or not len(self.targets):
            return _USUAL_SHARPNESS
        scores = np.hstack((0 * self.outputs, self.outputs)) if self.outputs.shape[1] == 1 else self.outputs
        scores = scores - scores.max(axis=1, keepdims=True)
        # As in Platt's method, the labels are doubted a little, or a few clean rows would claim certainty.
        doubt = 1 / (len(scores) + 2)
        true_scores = (1 - doubt) * scores[np.arange(len(scores)), self.targets] + doubt * scores.mean(axis=1)
        by_class = np.ascontiguousarray(scores.T, np.float32)
        losses = [
            (np.log(np.exp(factor * by_class).sum(axis=0)) - factor * true_scores) @ self.weights
            for factor in _SHARPNESSES.tolist()
        ]
        return float(_SHARPNESSES[np.argmin(losses)])
