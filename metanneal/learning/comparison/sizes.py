"""Measures a fitted model: its hidden units, parameters and bytes."""

from typing import Any

import numpy as np

from metanneal.learning.explanation.footprint import footprint_of
from metanneal.learning.network import Network


def size_of(fitted: Any) -> tuple[int | None, int | None]:
    """Return the numbers of hidden units and parameters, or None if unknown. A tree's parameters are its nodes."""
    if hasattr(fitted, "n_parameters_"):
        return getattr(fitted, "n_hidden_units_", None), int(fitted.n_parameters_)
    if hasattr(fitted, "coefs_"):
        return sum(map(len, fitted.intercepts_[:-1])), sum(
            map(np.count_nonzero, fitted.coefs_ + fitted.intercepts_)
        )
    if hasattr(fitted, "support_vectors_"):
        return None, fitted.support_vectors_.size + fitted.dual_coef_.size + fitted.intercept_.size
    if hasattr(fitted, "coef_"):
        return 0, int(np.count_nonzero(fitted.coef_) + np.count_nonzero(getattr(fitted, "intercept_", 0)))
    trees = np.ravel(np.array(getattr(fitted, "estimators_", [fitted]), dtype=object))
    if all(hasattr(tree, "tree_") for tree in trees):
        return None, sum(tree.tree_.node_count for tree in trees)
    return None, None


def bytes_of(fitted: Any) -> int | None:
    """The size of a model's constants on a device, or None if unknown."""
    if isinstance(network := getattr(fitted, "network_", None), Network):
        return footprint_of(network).bytes
    return getattr(fitted, "n_bytes_", None)
