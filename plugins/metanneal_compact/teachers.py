"""Models that need not fit the budget, and whose blend a compact network is trained to imitate.

Each is fitted once for each fold, without that fold's rows.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from metanneal_compact.problem_data import ProblemData, in_blocks, probabilities

Predictor = Callable[[np.ndarray], np.ndarray]
"""From rows of inputs to probabilities, or to a regression's outputs."""

_ITERATIONS, _RATE, _RIDGE_SHARE = 400, 0.08, 0.55
_KEPT_SHARES = (0.6, 0.35, 0.2, 0.1)
_TREES = 80
_CENTERS = 500
_KERNEL_WIDTHS, _KERNEL_RIDGES = (0.5, 2.0), (0.02, 0.1, 0.5, 2.0)
_SHARPNESSES = (2.0, 3.0, 4.5, 7.0, 10.0, 14.0)
"""Factors that turn a kernel regression's estimates of 0 or 1 into log odds."""


class Folds(NamedTuple):
    """A table's rows, and a mask of the rows that each fold holds out."""

    inputs: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    held: list[np.ndarray]

    def errors(self, predictions: list[np.ndarray]) -> np.ndarray:
        """The errors of predictions for each fold's rows, scaled so that their squares are weighted."""
        pairs = zip(predictions, self.held, strict=True)
        return np.concatenate(
            [(each - self.targets[held]) * np.sqrt(self.weights[held, None]) for each, held in pairs]
        ).ravel()


class Teacher(NamedTuple):
    predict: Predictor
    """The mean of the folds' models."""
    errors: np.ndarray
    """On the held-out rows."""


def _mean_of(predictors: list[Predictor], folds: Folds) -> Teacher:
    held_out = [predict(folds.inputs[held]) for predict, held in zip(predictors, folds.held, strict=True)]
    errors = folds.errors(held_out)
    return Teacher(lambda rows: np.mean([predict(rows) for predict in predictors], axis=0), errors)


def real_networks(
    data: ProblemData, folds: Folds, units: int, ridge: float, rng: np.random.Generator
) -> list[Teacher]:
    """Networks of real weights: first of every input, and then of fewer and fewer. With no units they are linear."""
    inputs = len(data.spreads)
    counts = sorted({math.ceil(share * inputs) for share in _KEPT_SHARES} - {inputs}, reverse=True)

    def predictor(state: np.ndarray) -> Predictor:
        return lambda rows: data.predictions(state, in_blocks(rows), len(rows))

    def fitted(held: np.ndarray) -> list[Predictor]:
        state = data.random_state(np.arange(inputs), units, (8, 8), rng)
        refit = data.with_weights(folds.weights * ~held).refit(_RIDGE_SHARE * ridge)
        refit.run(state, _ITERATIONS, _RATE, 0, 0, 0)
        predictors = [predictor(state.copy())]
        for count in counts:
            data.keep_strongest(state, count)
            refit.run(state, _ITERATIONS // 2, _RATE, 0, 0, 0)
            predictors.append(predictor(state.copy()))
        return predictors

    return [_mean_of(list(each), folds) for each in zip(*map(fitted, folds.held), strict=True)]


def forests(folds: Folds, rng: np.random.Generator) -> Teacher:
    """Extremely randomised trees."""
    from sklearn.ensemble import ExtraTreesRegressor

    def fitted(held: np.ndarray) -> Predictor:
        forest = ExtraTreesRegressor(
            _TREES // len(folds.held), max_features="sqrt", random_state=rng.integers(2**31)
        )
        targets = folds.targets[~held]
        forest.fit(
            folds.inputs[~held], targets if targets.shape[1] > 1 else targets[:, 0], folds.weights[~held]
        )
        return lambda rows: forest.predict(rows).reshape(len(rows), -1)

    return _mean_of([fitted(held) for held in folds.held], folds)


def kernel_ridges(folds: Folds, is_regression: bool) -> Teacher:
    """Ridge regression on Gaussian kernels around the first rows, at the width and ridge that validate best."""
    centers, mean = folds.inputs[:_CENTERS].astype(np.float64), np.average(folds.targets, 0, folds.weights)

    def distances(rows: np.ndarray) -> np.ndarray:
        rows = rows.astype(np.float64)
        return (rows**2).sum(axis=1)[:, None] + (centers**2).sum(axis=1) - 2 * rows @ centers.T

    def outputs(sums: np.ndarray, sharpness: float) -> np.ndarray:
        if is_regression:
            return sums + mean
        return probabilities(sharpness * (2 * (sums + mean) - 1 if len(mean) == 1 else sums + mean))

    squares, trials = distances(folds.inputs), []
    for width in (squares.mean() + 1e-6) * np.array(_KERNEL_WIDTHS):
        kernels = np.exp(-squares / width)
        weighted, penalty = kernels * folds.weights[:, None], kernels[:_CENTERS] + 1e-6 * np.eye(len(centers))
        sums = [
            (weighted[~held].T @ kernels[~held], weighted[~held].T @ (folds.targets[~held] - mean))
            for held in folds.held
        ]
        for ridge in _KERNEL_RIDGES:
            solutions = [np.linalg.solve(gram + ridge * penalty, moments) for gram, moments in sums]
            held_out = [kernels[held] @ each for held, each in zip(folds.held, solutions, strict=True)]
            for sharpness in _SHARPNESSES[: 1 if is_regression else None]:
                errors = folds.errors([outputs(each, sharpness) for each in held_out])
                trials.append((errors, width, np.mean(solutions, axis=0), sharpness))
    errors, width, factors, sharpness = min(trials, key=lambda trial: trial[0] @ trial[0])
    return Teacher(lambda rows: outputs(np.exp(-distances(rows) / width) @ factors, sharpness), errors)
