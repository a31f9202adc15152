"""The shape of one column's tail. A distance is a value's distance from the column's median."""

import math

import numpy as np

_LEAST_GAP = 3
"""The factor by which a detached value is further out than every other."""
_UNLIKELY = 7
"""A gap in a tail exceeds this many times its usual size about once in a thousand."""
_SPACINGS = 50
_HEAVIEST_TAIL = 0.75
"""So a gap of a factor of 200 is always wide enough."""
_MOST_DETACHED = 0.1
_MOST_GLITCHES = 0.02
_ROWS_FOR_QUANTILES = 100


def median(values: np.ndarray, weights: np.ndarray) -> float:
    order = np.argsort(values)
    reached = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(reached, reached[-1] / 2)]])


def falling(distances: np.ndarray) -> np.ndarray:
    """Those above 0, the largest first. So a column that is mostly 0 is judged by its other values."""
    return -np.sort(-distances[distances > 0])


def bulk_edge(distances: np.ndarray) -> float:
    """The distance that only a tenth of the values exceed."""
    ordered = falling(distances)
    return float(ordered[math.ceil(_MOST_DETACHED * (len(ordered) - 1))]) if len(ordered) else 0.0


def could_be_glitches(is_chosen: np.ndarray) -> bool:
    """More rows than this are a regime of their own."""
    return 0 < is_chosen.sum() <= max(2, _MOST_GLITCHES * len(is_chosen))


def detached(distances: np.ndarray) -> np.ndarray:
    """Mark the outermost few values that lie far beyond what the rest of the tail leads one to expect."""
    ordered = falling(distances)
    logs = np.log(ordered)
    gaps = -np.diff(logs)
    most = min(max(2, int(_MOST_DETACHED * len(distances))), len(ordered) // 4)
    for last in np.flatnonzero(gaps[:most] > math.log(_LEAST_GAP)):
        if gaps[last] * math.sqrt(last + 1) > _UNLIKELY * _tail_index(logs[last + 1 :]):
            return distances >= ordered[last]
    if len(ordered) < _ROWS_FOR_QUANTILES:
        return np.zeros(len(distances), bool)
    # Glitches of all sizes leave no gap. They still exceed a power law that is fitted further in.
    inner, outer = logs[len(logs) // 5], logs[len(logs) // 20]
    fence = outer + max((outer - inner) * math.log(5 * len(logs), 4), math.log(8))
    return distances > (ordered[logs <= fence][0] if len(np.unique(logs)) > _SPACINGS else np.inf)


def _tail_index(logs: np.ndarray) -> float:
    """Hill's estimator, with a median so that one more gap does not count. Few distinct values get a floor."""
    gaps = -np.diff(logs[: min(_SPACINGS, len(logs) // 4 + 2) + 1])
    estimate = float(np.median(gaps * np.arange(1, len(gaps) + 1))) / math.log(2)
    return min(max(estimate, min(1.5 / math.sqrt(len(np.unique(logs))), 0.4)), _HEAVIEST_TAIL)
