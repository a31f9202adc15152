"""Validation loss, the choice of the ridge, and probability calibration."""

from collections.abc import Sequence

import numpy as np

from metanneal_synaptic.spaces import Weights

_MAX_ROWS = 4000
_SHARPNESSES = np.geomspace(0.25, 16, 37)
"""The factors on the outputs (inverse softmax temperatures) that calibration tries."""
DEFAULT_SHARPNESS = 2.5
_PRIOR_RIDGE, _PRIOR_SPREAD = 2.2, 5.0
"""The median and the geometric standard deviation of a log-normal prior on the ridge."""
_GROUPED_SPREAD = 3.0
_ROWS_PER_OBSERVATION = 6.0
"""This many validation rows count as one observation, because the loss of a single run is noisy."""
_NEGLIGIBLE_LOSS = 0.04
_VALIDATION_IMPROVEMENT, _TRAINING_IMPROVEMENT = 0.97, 0.9
"""A loss counts as improved if it is below this fraction of its earlier value."""


class Validation:
    """A state's loss on the space's rows, and on the held-out rows that follow them in the training set."""

    def __init__(self, space: Weights, state: np.ndarray) -> None:
        table, training_rows = space.training_set, space.row_count
        groups = None if space.held_out_groups is None else space.held_out_groups[:_MAX_ROWS]
        rows = slice(training_rows + (_MAX_ROWS if groups is None else len(groups)))
        outputs = table.network(space.layers(state)).forward(table.inputs[rows])
        targets, weights = table.targets[rows], table.weights[rows]
        self.state, self.is_regression = state, table.classes is None
        self.outputs, self.targets, self.weights = (
            outputs[training_rows:],
            targets[training_rows:],
            weights[training_rows:],
        )
        if self.is_regression:
            residuals = outputs - targets
        else:  # The clip bounds the loss of a misclassified row.
            signs = np.where(space.is_true_class(targets).T, 1, -1)
            residuals = signs * (1 - signs * outputs).clip(0, 2)
        losses = (residuals**2).sum(axis=1) * weights
        # Add about one row's loss, so that the ratio of two tiny losses is near 1.
        self.training_loss, self.loss = 1 + losses[:training_rows].sum(), 1 + losses[training_rows:].sum()
        self.group_loss = self.loss
        """The loss if each group's residuals are added up before they are squared."""
        if groups is not None:
            totals = [np.bincount(groups, each * self.weights) for each in residuals[training_rows:].T]
            self.group_loss = 1 + np.square(totals).sum() / self.weights.mean()

    def add(self, other: "Validation") -> None:
        """Pool another fold's rows and losses with these. The state stays this fold's."""
        self.group_loss += other.group_loss - 1
        for name in ("outputs", "targets", "weights"):
            setattr(self, name, np.concatenate((getattr(self, name), getattr(other, name))))
        self.training_loss, self.loss = (
            self.training_loss + other.training_loss - 1,
            self.loss + other.loss - 1,
        )

    def is_nearly_perfect(self) -> bool:
        """Whether the loss is negligible compared with guessing from the class frequencies.

        Never true for a regression, which can always be more accurate.
        """
        if self.is_regression:
            return False
        frequencies = np.bincount(self.targets, self.weights) / (self.weights.sum() or 1)
        return self.loss < 1 + _NEGLIGIBLE_LOSS * (1 - frequencies @ frequencies) * self.weights.sum()

    def sharpness(self) -> float:
        """The factor on the outputs that minimises the log loss of their softmax on the held-out rows."""
        if self.is_regression or not len(self.targets):
            return DEFAULT_SHARPNESS
        scores = np.hstack((0 * self.outputs, self.outputs)) if self.outputs.shape[1] == 1 else self.outputs
        scores = scores - scores.max(axis=1, keepdims=True)
        # Smooth the labels as in Platt scaling, or a few separable rows would give probabilities of 0 and 1.
        smoothing = 1 / (len(scores) + 2)
        true_scores = (1 - smoothing) * scores[
            np.arange(len(scores)), self.targets
        ] + smoothing * scores.mean(axis=1)
        by_class = np.ascontiguousarray(scores.T, np.float32)
        losses = [
            (np.log(np.exp(factor * by_class).sum(axis=0)) - factor * true_scores) @ self.weights
            for factor in _SHARPNESSES.tolist()
        ]
        return float(_SHARPNESSES[np.argmin(losses)])


def is_overfitting(trials: Sequence[Validation]) -> bool:
    """Whether the last ridge improved the training loss but not the validation loss.

    If neither improved, the ridge may still be too high for a non-linear fit, so the search must go on.
    """
    return (
        len(trials) > 1
        and trials[-1].training_loss < _TRAINING_IMPROVEMENT * trials[-2].training_loss
        and trials[-1].loss > _VALIDATION_IMPROVEMENT * min(each.loss for each in trials[:-1])
    )


def posterior_mean_ridge(
    ridges: Sequence[float], trials: Sequence[Validation], prior_factor: float = 1.0
) -> tuple[float, Validation]:
    """The geometric mean of the ridges tried, weighted by their posterior, and the trial nearest to it.

    With few validation rows, the best single trial would often be best only by chance.
    """
    if len(trials) == 1:
        return ridges[0], trials[0]
    best = min(trials, key=lambda trial: trial.loss)
    # Kish's design effect: where a group's errors are alike, this many rows tell as much as one independent row.
    design_effect = max(best.group_loss / best.loss, 1)
    observations = best.weights.sum() / max(_ROWS_PER_OBSERVATION, 2 * design_effect)
    spread = _GROUPED_SPREAD if design_effect > 2 else _PRIOR_SPREAD
    logs = np.log(ridges[: len(trials)])
    log_posterior = -observations * np.log([each.loss for each in trials])
    log_posterior -= ((logs - np.log(_PRIOR_RIDGE * prior_factor * design_effect)) / np.log(spread)) ** 2 / 2
    mean = np.average(logs, weights=np.exp(log_posterior - log_posterior.max()))
    return float(np.exp(mean)), trials[np.abs(logs - mean).argmin()]
