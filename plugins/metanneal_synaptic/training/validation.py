"""What rows that a stage did not see say about its network."""

from collections.abc import Sequence

import numpy as np

from metanneal_synaptic.spaces import Weights

_MOST_ROWS = 4000
_SHARPNESSES = np.geomspace(0.25, 16, 37)
_USUAL_SHARPNESS = 2.5
_USUAL_RIDGE, _RIDGE_SPREAD = 2.2, 5.0
"""What is expected before any row is seen, give or take this factor."""
_DOUBT = 6.0
"""So many held-out rows count as one, since a single annealing's loss is partly luck."""
_NEARLY_NO_LOSS = 0.04
_HELD_OUT_GAIN, _TRAINING_GAIN = 0.97, 0.9
"""A loss has fallen if it is below this share of what it was."""


class HeldOut:
    """The rows after a space's own."""

    def __init__(self, space: Weights, state: np.ndarray) -> None:
        table, seen = space.training_set, space.row_count
        rows = slice(seen + _MOST_ROWS)
        outputs = table.network(space.layers(state)).forward(table.inputs[rows])
        targets, weights = table.targets[rows], table.weights[rows]
        self.state, self.is_regression = state, table.classes is None
        self.outputs, self.targets, self.weights = outputs[seen:], targets[seen:], weights[seen:]
        if self.is_regression:
            gaps = outputs - targets
        else:  # A row can be no more than wrong.
            gaps = (1 - np.where(space.is_goal(targets).T, outputs, -outputs)).clip(0, 2)
        losses = (gaps**2).sum(axis=1) * weights
        # One row's worth is added, so that ratios of tiny losses say nothing.
        self.training_loss, self.loss = 1 + losses[:seen].sum(), 1 + losses[seen:].sum()

    def is_nearly_perfect(self) -> bool:
        """Beside guessing by the classes' shares. A regression can always be more exact."""
        if self.is_regression:
            return False
        shares = np.bincount(self.targets, self.weights) / (self.weights.sum() or 1)
        return self.loss < 1 + _NEARLY_NO_LOSS * (1 - shares @ shares) * self.weights.sum()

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


def is_overfitting(tried: Sequence[HeldOut]) -> bool:
    """Whether the last ridge let the network learn more, but nothing that holds for new rows.

    If it learnt nothing at all, the ridge may still be too high for it to bend.
    """
    return (
        len(tried) > 1
        and tried[-1].training_loss < _TRAINING_GAIN * tried[-2].training_loss
        and tried[-1].loss > _HELD_OUT_GAIN * min(each.loss for each in tried[:-1])
    )


def likeliest_ridge(ridges: Sequence[float], tried: Sequence[HeldOut]) -> tuple[float, HeldOut]:
    """The mean of the ridges tried, each weighed by how well it did, and the trial nearest to that.

    Few rows are held out, so the best trial alone would often be the best by chance.
    """
    if len(tried) == 1:
        return ridges[0], tried[0]
    logs = np.log(ridges[: len(tried)])
    evidence = -tried[0].weights.sum() / _DOUBT * np.log([each.loss for each in tried])
    evidence -= ((logs - np.log(_USUAL_RIDGE)) / np.log(_RIDGE_SPREAD)) ** 2 / 2
    mean = np.average(logs, weights=np.exp(evidence - evidence.max()))
    return float(np.exp(mean)), tried[np.abs(logs - mean).argmin()]
