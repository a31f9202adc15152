"""Moves a network's output biases to suit a metric or a cost matrix."""

from collections.abc import Callable
from typing import Any

import numpy as np

import metanneal as ma
from metanneal_compact.kernels import layout
from metanneal_compact.kernels.layout import BIAS_RANGE, OUTPUTS
from metanneal_compact.problem_data import from_blocks
from metanneal_compact.spaces import Networks

STEPS_PER_OUTPUT = 60
Metric = Callable[[np.ndarray], float]
"""The value to minimise, given each training row's predicted class index or outputs."""


def tune_biases(
    space: Networks, state: np.ndarray, metric: Metric, **options: Any
) -> tuple[np.ndarray, ma.Result]:
    """Search the output biases alone, which are too few to overfit. `options` go to `anneal`."""
    data, outputs = space.data, slice(OUTPUTS, layout.first_unit(state))
    kernel = space.cost_kernel(0.0, len(data.inputs))
    kernel.refresh(state)
    start, step = state[outputs, 0].astype(np.float64), layout.grid_step(layout.row_bits(state, OUTPUTS), 0)
    sums, gain = from_blocks(kernel.cache.outputs, data.rows) - start, layout.gain_of(state)

    def cost(biases: np.ndarray) -> float:
        scores = sums + biases
        if data.scaling:
            return metric(
                scores * gain * 2.0**data.scaling.exponents / [each.scale for each in data.table.outputs]
            )
        return metric(scores.argmax(axis=1) if len(biases) > 1 else (scores[:, 0] > 0).astype(np.int64))

    def shift_one(biases: np.ndarray, rng: np.random.Generator) -> None:
        jump, output = rng.normal() * rng.choice([0.3, 1.5]) / gain, rng.integers(len(biases))
        biases[output] = np.clip(
            biases[output] + step * np.round(jump / step), -BIAS_RANGE, BIAS_RANGE - step
        )

    problem = ma.Problem(start=start, moves=[shift_one], cost=cost)
    result, tuned = ma.anneal(problem, schedule=ma.use("constant", temperature=0), **options), state.copy()
    tuned[outputs, 0] = result.state
    return tuned, result
