"""Distances and set-up times, which may be given as one matrix or as several."""

from typing import Any

import numpy as np


def is_stack(given: Any) -> bool:
    """Whether it is several matrices. In a list, they may differ in size."""
    is_listed = isinstance(given, list | tuple) and len(given)
    return (1 + np.ndim(given[0]) if is_listed else np.ndim(given)) == 3
