"""Summaries and tests that comparisons and experiments share."""

import math
from typing import Any

import numpy as np


def mean_and_std(values: Any, digits: int = 3) -> str:
    """As a table's cell: "1.250 ± 0.100". One value has no deviation."""
    spread = f" ± {np.std(values, ddof=1):.{digits}f}" if len(values) > 1 else ""
    return f"{np.mean(values):.{digits}f}{spread}"


def paired_p_value(gaps: Any, test_share: float = 0.0) -> float:
    """Of the two-sided t-test that the gaps have the mean 0.

    Where they come from splits of one table, `test_share` of the rows gives Nadeau and Bengio's correction.
    """
    from scipy.special import stdtr

    gaps = np.asarray(gaps)
    variance = gaps.var(ddof=1) * (1 / len(gaps) + test_share / (1 - test_share))
    if not variance:
        return float(not gaps.any())
    return float(2 * stdtr(len(gaps) - 1, -abs(gaps.mean()) / math.sqrt(variance)))
