"""Adds to a small table many rows like its own, whose targets a blend of larger models predicts.

A search on a few rows selects the inputs and units that fit their noise, the more so the more bytes it has. The
blend's predictions have far less noise, so on them a lower cost mostly means a closer copy of a better model.
"""

import numpy as np
from threadpoolctl import threadpool_limits

from metanneal.parts import clock
from metanneal_compact import teachers
from metanneal_compact.candidates import UNIT_BITS
from metanneal_compact.kernels.size import NUMBER
from metanneal_compact.problem_data import ProblemData, from_blocks

_MAX_TABLE_ROWS, _MIN_BITS_PER_ROW = 2048, 3
"""With more rows, or fewer bits, a network overfits little and does better on the real targets."""
_MAX_CELLS, _MAX_OUTPUTS = 2**17, 64
"""Beyond these the teachers take too much time or memory."""
_ROWS = 8192
_TEACHER_UNITS = (0, 16)
_NOISE, _SWAPPED_SHARE = 0.13, 0.1
_EVEN_BLEND = 3.0
"""How strongly the blend is drawn to equal shares, in squared errors of one row."""
_REAL_SHARE = 0.1
"""The share of the weight that stays on the table's own rows and targets."""
_WEIGHT, _RIDGE_SHARE = 24.0, 0.5
"""The blend is regularised already. So the rows weigh this many times more, against the bytes and a lower ridge."""


def is_worth_distilling(data: ProblemData) -> bool:
    most_rows = min(_MAX_TABLE_ROWS, data.sizes.max_bits / _MIN_BITS_PER_ROW, _MAX_CELLS / len(data.spreads))
    return data.rows <= most_rows and data.outputs <= _MAX_OUTPUTS


def distilled(
    data: ProblemData, held: list[np.ndarray], ridge: float, rng: np.random.Generator, deadline: float
) -> tuple[ProblemData, float]:
    """Return the data with rows added, and the ridge for those. At the `deadline`, no more teachers are fitted."""
    inputs, targets = (from_blocks(each, data.rows) for each in (data.inputs, data.loss.targets))
    folds, is_regression = teachers.Folds(inputs, targets, data.table.weights, held), data.scaling is not None
    sources = np.arange(_ROWS - data.rows) % data.rows
    # Threads would change the rounding of the linear algebra, and with it the network that a seed gives.
    with threadpool_limits(1, "blas"):
        fitted = []
        for units in _TEACHER_UNITS:
            fitted += teachers.real_networks(data, folds, units, ridge, rng)
        if clock() < deadline:
            fitted.append(teachers.kernel_ridges(folds, is_regression))
        if clock() < deadline:
            fitted.append(teachers.forests(folds, rng))
        added = _perturbed(data, inputs, sources, rng)
        shares = _shares([each.errors for each in fitted], is_regression)
        blend = sum(share * each.predict(added) for share, each in zip(shares, fitted, strict=True) if share)
    added_weights = (folds.weights / np.bincount(sources))[sources]
    weights = _WEIGHT * np.append(_REAL_SHARE * folds.weights, (1 - _REAL_SHARE) * added_weights)
    enlarged = data.with_rows(np.vstack((inputs, added)), np.vstack((targets, blend)), weights)
    return enlarged, _RIDGE_SHARE * ridge


def _shares(errors: list[np.ndarray], is_regression: bool) -> np.ndarray:
    """The blend with the least squared error on the held-out rows."""
    from scipy.optimize import nnls

    count = len(errors)
    scale = np.mean(np.square(errors), axis=1).min() + 1e-9 if is_regression else 1.0
    # The last equation keeps the shares from all being 0.
    equations = np.vstack(
        (np.transpose(errors) / np.sqrt(scale), np.sqrt(_EVEN_BLEND) * np.eye(count), np.ones(count))
    )
    shares = nnls(equations, np.append(np.zeros(len(equations) - 1), 1))[0]
    return shares / shares.sum()


def _perturbed(
    data: ProblemData, inputs: np.ndarray, sources: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Copies of the `sources`. Each takes a few columns from a random row, and moves a little to or from it."""
    rows, others = inputs[sources], inputs[rng.integers(len(inputs), size=len(sources))]
    columns = np.unique(data.sizes.positions, return_inverse=True)[1]
    is_swapped = (rng.random((len(rows), columns.max() + 1)) < _SWAPPED_SHARE)[:, columns]
    noise = _NOISE * rng.standard_normal(rows.shape, np.float32) * (data.sizes.kinds == NUMBER)
    limit = 2 ** (data.candidates.range_bits - UNIT_BITS)
    return np.where(is_swapped, others, rows + noise * (others - rows)).clip(-limit, limit)
