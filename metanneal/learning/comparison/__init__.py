"""`compare`: cross-validation of several models on the same folds."""

from metanneal.learning.comparison.outcome import Comparison
from metanneal.learning.comparison.run import compare

__all__ = ["Comparison", "compare"]
