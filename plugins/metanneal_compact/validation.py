"""Chooses the ridge by cross-validating a network of real weights, and measures a regression's noise."""

import math
from typing import NamedTuple

import numpy as np

from metanneal.learning import held_out_folds
from metanneal.parts import clock
from metanneal_compact.problem_data import ProblemData, from_blocks

_RIDGES = 20.0 / 2.5 ** np.arange(11)
_GROUPED_RIDGES = 20.0 * 2.5 ** np.arange(4, 0, -1)
"""These come first where there are groups, whose own offsets only a strong ridge keeps a network from learning."""
_FOLDS = 5
_ENOUGH_ROWS, _ENOUGH_GROUPS = 1200, 60
"""Folds are validated until they hold this many rows, and groups."""
_ITERATIONS, _RATE = 200, 0.08
_MIN_UNITS, _MAX_UNITS = 4, 16
_PATIENCE, _IMPROVEMENT = 2, 0.9
_ROWS_PER_OBSERVATION = 3.0
_PRIOR_RIDGE, _PRIOR_SPREAD = 1.5, 4.0
"""The median and the geometric standard deviation of a log-normal prior on a classifier's ridge."""
_MARGIN = 1.4
"""The search fits the rows more closely than the validated network does, so it needs a stronger ridge."""
_MAX_RIDGE_PER_BIT_AND_ROW = 8
"""A network of far fewer bits than there are rows cannot overfit much, so a strong ridge would only hinder it."""
_MAX_RIDGE_PER_ROW = 0.05
"""On very few rows, a stronger ridge would shrink every weight to 0."""
_MIN_VARIANCE = 1e-4


class Regularisation(NamedTuple):
    ridge: float
    variance: float
    """A regression's mean squared error on held-out rows, in scaled targets; 1 for a classifier."""


def choose_ridge(
    data: ProblemData, groups: np.ndarray | None, rng: np.random.Generator, deadline: float
) -> Regularisation:
    """Average the ridges by their posterior, since the best on a few rows is often best by chance."""
    folds, inputs = held_out(data.rows, groups), np.arange(len(data.spreads))
    weights, targets = data.table.weights[: data.rows], from_blocks(data.loss.targets, data.rows)
    if not folds:
        return Regularisation(_PRIOR_RIDGE, 1.0)
    units = int(np.clip(data.sizes.max_bits / 3 / (len(inputs) + data.outputs), _MIN_UNITS, _MAX_UNITS))
    starts = [data.random_state(inputs, units, (8, 8), rng) for _ in folds]
    training, errors, training_errors = [data.with_weights(weights * ~held) for held in folds], [], []
    is_held, held_weights = np.array(folds), np.concatenate([weights[held] for held in folds])
    constant_errors = np.square(targets - np.average(targets, 0, weights)).mean(axis=1) * weights
    ridges, held_residuals = _RIDGES, []
    if groups is not None:
        ridges = np.append(_GROUPED_RIDGES[_MAX_RIDGE_PER_ROW * weights.sum() > _GROUPED_RIDGES], _RIDGES)
    for ridge in ridges:
        residuals = []
        for fold, start, held in zip(training, starts, folds, strict=True):
            state = start.copy()
            fold.refit(ridge * (1 - held.mean())).run(state, _ITERATIONS, _RATE, 0, 0, 0)
            residuals.append(data.predictions(state, data.inputs, data.rows) - targets)
        row_errors = np.square(residuals).mean(axis=2) * weights
        errors.append(row_errors[is_held].sum())
        training_errors.append(row_errors[~is_held].sum())
        held_residuals.append((np.array(residuals) * is_held[:, :, None]).sum(axis=0))
        best = int(np.argmin(errors))
        # Until something is learnt and then overfitted, the ridge may still be too strong for a non-linear fit.
        has_learnt = errors[best] < _IMPROVEMENT * (constant_errors * is_held).sum()
        is_overfitting = has_learnt and training_errors[-1] < _IMPROVEMENT * training_errors[best]
        if (is_overfitting and len(errors) > best + _PATIENCE) or clock() > deadline:
            break
    logs, total = np.log(ridges[: len(errors)]), held_weights.sum()
    # About one row's error is added, so that the ratio of two tiny errors is near 1.
    floor = _MIN_VARIANCE * total if data.scaling else 1 / data.outputs
    if groups is None:
        log_posterior = -len(held_weights) / (2 * _ROWS_PER_OBSERVATION) * np.log(np.array(errors) + floor)
        prior = _PRIOR_RIDGE
    else:
        members = np.unique(groups[: data.rows], return_inverse=True)[1]
        log_posterior = _log_likelihoods_by_group(held_residuals, weights, members, floor)
        prior = _PRIOR_RIDGE * _design_effect(held_residuals[best] * weights[:, None], members)
    log_posterior -= ((logs - math.log(prior)) / math.log(_PRIOR_SPREAD)) ** 2 / 2
    ridge = _MARGIN * math.exp(np.average(logs, weights=np.exp(log_posterior - log_posterior.max())))
    observations = data.rows if groups is None else len(np.unique(groups))
    ridge = min(ridge, _MAX_RIDGE_PER_BIT_AND_ROW * data.sizes.max_bits / observations)
    ridge = min(ridge, _MAX_RIDGE_PER_ROW * weights.sum())
    return Regularisation(ridge, max(min(errors) / total, _MIN_VARIANCE) if data.scaling else 1.0)


def _log_likelihoods_by_group(
    residuals: list[np.ndarray], weights: np.ndarray, members: np.ndarray, floor: float
) -> np.ndarray:
    """How well each ridge's gap to the best is explained by the spread of that gap between groups."""
    errors = np.array([np.bincount(members, np.square(each).mean(axis=1) * weights) for each in residuals])
    gaps = errors - errors[errors.sum(axis=1).argmin()]
    return -(gaps.sum(axis=1) ** 2) / (2 * gaps.shape[1] * gaps.var(axis=1) + floor**2)


def _design_effect(residuals: np.ndarray, members: np.ndarray) -> float:
    """Kish's: where a group's errors are alike, this many rows tell as much as one independent row."""
    totals = [np.bincount(members, each) for each in residuals.T]
    return max(float(np.square(totals).sum() / (np.square(residuals).sum() or 1)), 1.0)


def held_out(rows: int, groups: np.ndarray | None) -> list[np.ndarray]:
    """A mask for each of as many folds as hold enough rows and groups."""
    folds = held_out_folds(rows, groups, _FOLDS)
    for_groups = 0 if groups is None else _ENOUGH_GROUPS * len(folds) / len(np.unique(groups[:rows]))
    return folds[: math.ceil(max(_ENOUGH_ROWS * len(folds) / rows, for_groups))]
