"""Fit a damped oscillation to noisy data. Least squares has a false minimum at nearly every frequency."""

import numba
import numpy as np

from metanneal_continuous import minimize


@numba.njit
def oscillation(parameters, times):
    amplitude, decay, frequency, phase = parameters
    return amplitude * np.exp(-decay * times) * np.sin(frequency * times + phase)


@numba.njit
def squared_error(parameters, times, measured):
    return np.mean((oscillation(parameters, times) - measured) ** 2)


truth = np.array([2.0, 0.15, 7.3, 1.0])
times = np.linspace(0, 10, 200)
measured = oscillation(truth, times) + np.random.default_rng(0).normal(0, 0.1, len(times))

bounds = [(0, 10), (0, 2), (0.1, 30), (-np.pi, np.pi)]
result = minimize(squared_error, bounds, args=(times, measured), seed=0)
print(f"Found {result.x.round(2)} in {result.nfev:,} evaluations; the data came from {truth}.")
