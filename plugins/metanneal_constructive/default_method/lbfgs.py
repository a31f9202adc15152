"""Fits all weights and votes of one pair of classes together, by L-BFGS on the smooth surrogate."""

import numpy as np

from metanneal.parts import compiled
from metanneal_constructive.default_method.surrogate import objective, workspace
from metanneal_constructive.linalg import dot
from metanneal_constructive.state.changes import copy_into
from metanneal_constructive.state.layout import (
    MAX_PRIOR_STD,
    OFFSET,
    PRIOR_STDS,
    SIZE,
    VOTE,
    prior_group,
    terms_of,
    weights_of,
)

_VOTE_PRECISION = 1 / 32
_MEMORY = 8
_MIN_GAIN = 1e-3
_CURVATURE_OF_A_ROW = 0.02


@compiled
def unpack(units: np.ndarray, columns: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the surrogate's `bounds`, and each parameter's prior precision and value."""
    bounds = np.zeros(len(units) + 1, np.int64)
    for place in range(len(units)):
        bounds[place + 1] = bounds[place] + int(units[place, SIZE])
    precisions, values = np.zeros(bounds[-1] + len(units) + 1), np.zeros(bounds[-1] + len(units) + 1)
    precisions.fill(_VOTE_PRECISION)
    for place in range(len(units)):
        unit = units[place]
        terms, weights = terms_of(unit), weights_of(unit)
        for term in range(len(terms)):
            block = prior_group(terms[term], columns)
            spread = MAX_PRIOR_STD if block < 0 else unit[PRIOR_STDS + block]
            precisions[bounds[place] + term], values[bounds[place] + term] = (
                1 / (spread * spread),
                weights[term],
            )
        values[bounds[-1] + place] = unit[VOTE]
        values[-1] += unit[OFFSET]
    return bounds, precisions, values


@compiled
def _add(vector: np.ndarray, factor: float, other: np.ndarray) -> None:
    for index in range(len(vector)):
        vector[index] += factor * other[index]


@compiled
def fit(table: np.ndarray, units: np.ndarray, columns: int, total_weight: float, iterations: int) -> None:
    bounds, precisions, values = unpack(units, columns)
    work, size = workspace(table, len(units)), len(values)
    vectors, history = np.zeros((5, size)), np.zeros((2 * _MEMORY, size))
    gradient, trial, trial_gradient, direction, scales = (
        vectors[0],
        vectors[1],
        vectors[2],
        vectors[3],
        vectors[4],
    )
    steps, gradient_changes, curvatures, alphas = (
        history[:_MEMORY],
        history[_MEMORY:],
        np.zeros(_MEMORY),
        np.zeros(_MEMORY),
    )
    for index in range(size):
        scales[index] = 1 / (precisions[index] + _CURVATURE_OF_A_ROW * total_weight)
    loss, scale, stored = objective(table, bounds, precisions, values, gradient, work), 0.2, 0
    for iteration in range(iterations):
        copy_into(gradient, direction)
        for past in range(stored - 1, max(stored - _MEMORY, 0) - 1, -1):
            at = past % _MEMORY
            alphas[at] = dot(steps[at], direction) / curvatures[at]
            _add(direction, -alphas[at], gradient_changes[at])
        for index in range(size):
            direction[index] *= scale * scales[index]
        for past in range(max(stored - _MEMORY, 0), stored):
            at = past % _MEMORY
            _add(direction, alphas[at] - dot(gradient_changes[at], direction) / curvatures[at], steps[at])
        slope, length, gain = dot(gradient, direction), 1.0, 0.0
        for _ in range(8):
            copy_into(values, trial)
            _add(trial, -length, direction)
            gain = loss - objective(table, bounds, precisions, trial, trial_gradient, work)
            if gain >= 1e-4 * length * slope:
                break
            length *= 0.35
        if not gain > 0:
            break
        curvature = length * (slope - dot(trial_gradient, direction))
        if curvature > 1e-10:
            at, stored, change_norm = stored % _MEMORY, stored + 1, 0.0
            for index in range(size):
                steps[at, index] = trial[index] - values[index]
                gradient_changes[at, index] = change = trial_gradient[index] - gradient[index]
                change_norm += change * change * scales[index]
            curvatures[at], scale = curvature, curvature / change_norm
        copy_into(trial, values)
        copy_into(trial_gradient, gradient)
        loss -= gain
        if iteration >= 5 and gain < _MIN_GAIN:
            break
    for place in range(len(units)):
        copy_into(values[bounds[place] :], weights_of(units[place]))
        units[place, VOTE], units[place, OFFSET] = values[bounds[-1] + place], values[-1] / len(units)
