"""What a score should be read against: the score of a constant answer, and the recall of a rare class."""

import warnings
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from sklearn import dummy

from metanneal.learning.comparison.folds import scorer
from metanneal.learning.dependence import Split

_RARE_SHARE = 0.5
"""A class is rare below this share of the rows that an even split would give it."""
_HIDDEN_GAP = 0.15
"""A rare class is warned of if its recall is this far below the accuracy."""


@attrs.frozen
class Baseline:
    """The score of always answering the majority class, or the training rows' mean, on the same folds."""

    name: str
    score: float


def constant_baseline(
    y: np.ndarray, splits: Sequence[Split], task: str, metric: str, by_group: bool
) -> Baseline:
    is_classification = task == "classification"
    model = dummy.DummyClassifier() if is_classification else dummy.DummyRegressor()
    score_of, X = scorer(metric, y, task), np.zeros((len(y), 1))
    if is_classification and by_group:  # The other groups' majority is often the wrong one.
        splits = [(np.arange(len(y)), new) for _, new in splits]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Many metrics are undefined for a constant answer.
        try:
            score = np.mean([score_of(model.fit(X[seen], y[seen]), X[new], y[new]) for seen, new in splits])
        except ValueError:
            score = np.nan
    return Baseline("the majority class" if is_classification else "the mean", float(score))


def rare_class_warning(name: str, accuracy: float, confusion: Any, classes: Sequence[Any]) -> str | None:
    counts = np.sum(confusion, axis=1)
    shares, recalls = counts / counts.sum(), np.diag(confusion) / np.maximum(counts, 1)
    is_hidden = (counts > 0) & (shares < _RARE_SHARE / len(classes)) & (recalls < accuracy - _HIDDEN_GAP)
    if not is_hidden.any():
        return None
    worst = max(np.flatnonzero(is_hidden), key=lambda each: counts[each] * (1 - recalls[each]))
    return (
        f"Warning: accuracy hides the rare class {classes[int(worst)]!r:.40}, "
        f"which is {shares[worst]:.1%} of the rows. {name} finds only {recalls[worst]:.0%} of them. "
        "Compare with --metric balanced_accuracy."
    )
