"""Fits all the weights and votes of one contest's units at once, by L-BFGS on their smooth stand-in."""

import numpy as np

from metanneal.parts import compiled
from metanneal_constructive.default_method.surrogate import objective, workspace
from metanneal_constructive.linalg import dot
from metanneal_constructive.state.changes import put
from metanneal_constructive.state.layout import (
    MOST_SPREAD,
    OFFSET,
    SIZE,
    SPREADS,
    VOTE,
    block_of,
    terms_of,
    weights_of,
)

_VOTE_PRECISION = 1 / 32
_MEMORY = 8
_LEAST_GAIN = 1e-3
_CURVATURE_OF_A_ROW = 0.02


@compiled
def unpack(units: np.ndarray, columns: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The stand-in's `bounds`, and the precision of the prior and the value of each of its parameters."""
    bounds = np.zeros(len(units) + 1, np.int64)
    for place in range(len(units)):
        bounds[place + 1] = bounds[place] + int(units[place, SIZE])
    precisions, values = np.zeros(bounds[-1] + len(units) + 1), np.zeros(bounds[-1] + len(units) + 1)
    precisions.fill(_VOTE_PRECISION)
    for place in range(len(units)):
        unit = units[place]
        terms, weights = terms_of(unit), weights_of(unit)
        for term in range(len(terms)):
            block = block_of(terms[term], columns)
            spread = MOST_SPREAD if block < 0 else unit[SPREADS + block]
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
    steps, bends, curvatures, shares = (
        history[:_MEMORY],
        history[_MEMORY:],
        np.zeros(_MEMORY),
        np.zeros(_MEMORY),
    )
    for index in range(size):
        scales[index] = 1 / (precisions[index] + _CURVATURE_OF_A_ROW * total_weight)
    loss, scale, stored = objective(table, bounds, precisions, values, gradient, work), 0.2, 0
    for iteration in range(iterations):
        put(gradient, direction)
        for past in range(stored - 1, max(stored - _MEMORY, 0) - 1, -1):
            at = past % _MEMORY
            shares[at] = dot(steps[at], direction) / curvatures[at]
            _add(direction, -shares[at], bends[at])
        for index in range(size):
            direction[index] *= scale * scales[index]
        for past in range(max(stored - _MEMORY, 0), stored):
            at = past % _MEMORY
            _add(direction, shares[at] - dot(bends[at], direction) / curvatures[at], steps[at])
        promise, length, gain = dot(gradient, direction), 1.0, 0.0
        for _ in range(8):
            put(values, trial)
            _add(trial, -length, direction)
            gain = loss - objective(table, bounds, precisions, trial, trial_gradient, work)
            if gain >= 1e-4 * length * promise:
                break
            length *= 0.35
        if not gain > 0:
            break
        curvature = length * (promise - dot(trial_gradient, direction))
        if curvature > 1e-10:
            at, stored, bent = stored % _MEMORY, stored + 1, 0.0
            for index in range(size):
                steps[at, index] = trial[index] - values[index]
                bends[at, index] = bend = trial_gradient[index] - gradient[index]
                bent += bend * bend * scales[index]
            curvatures[at], scale = curvature, curvature / bent
        put(trial, values)
        put(trial_gradient, gradient)
        loss -= gain
        if iteration >= 5 and gain < _LEAST_GAIN:
            break
    for place in range(len(units)):
        put(values[bounds[place] :], weights_of(units[place]))
        units[place, VOTE], units[place, OFFSET] = values[bounds[-1] + place], values[-1] / len(units)
