"""Finds a range of temperatures from the cost changes proposed during a short greedy descent."""

import math

import numpy as np

_MAX_STEPS = 100_000
_HOT_ACCEPTANCE = 0.3
_EXTREME = 1e290
_ROUNDING = 1e-12


def calibration_steps(size: int, budget: int | None) -> int:
    wanted = min(max(1000, 30 * size), _MAX_STEPS)
    return wanted if budget is None else min(wanted, budget // 10)


def changes_in(cost_before: float, costs: np.ndarray, proposed: np.ndarray) -> np.ndarray:
    """The rise that each proposal would have caused. It is 0 where it may be only the rounding of the cost."""
    before = np.append(cost_before, costs[:-1])
    with np.errstate(invalid="ignore", over="ignore"):
        return np.where(abs(proposed - before) > _ROUNDING / 100 * abs(before), proposed - before, 0)


def temperature_range(changes: np.ndarray, size: int) -> tuple[float, float]:
    """The first and last temperature, from the rise that each proposal in turn would have caused.

    At the first, a fair share of the rises is accepted. At the last, even the smallest rises are so rare
    that all of a state's `size` variables are likely to be at their best values together.
    """
    changes = changes[np.isfinite(changes)]
    sizes = np.abs(changes)
    # Rounding errors of changes that are really zero must not set the scale.
    real = sizes > _ROUNDING * np.median(sizes[sizes > 0]) if sizes.any() else sizes > 0
    rises = sizes[real & (changes > 0)]
    if len(rises) < 5:
        rises = sizes[real]
    if not len(rises):
        return 1.0, 1e-3
    rises = rises.clip(1 / _EXTREME, _EXTREME)
    hot = _temperature_accepting(_HOT_ACCEPTANCE, rises)
    cold = float(np.quantile(rises, 0.01, method="lower")) / math.log(100 * max(size, 10))
    return hot, min(cold, hot / 10)


def _temperature_accepting(share: float, rises: np.ndarray) -> float:
    rises = np.quantile(rises, np.linspace(0.005, 0.995, 100))
    candidates = np.geomspace(rises[0] / 10, rises[-1] * 10, 200)
    with np.errstate(over="ignore"):
        accepted = np.exp(-rises / candidates[:, None]).mean(axis=1)
    return float(candidates[np.searchsorted(accepted, share)])
