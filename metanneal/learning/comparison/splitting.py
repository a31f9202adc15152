"""Splits a table's rows into folds: at random, by group, or forwards in time."""

import warnings
from typing import Any

import numpy as np
from sklearn import model_selection

from metanneal.errors import InputError
from metanneal.learning.estimators import as_input_errors
from metanneal.parts import check_whole

Split = tuple[np.ndarray, np.ndarray]
_PERIODS = 20


def splits(
    cv: Any, X: Any, y: np.ndarray, task: str, repeats: int, seed: int, groups: Any = None, times: Any = None
) -> list[Split]:
    """Return pairs of training and test rows. `cv` is a number of folds, a splitter, or such pairs."""
    if not hasattr(cv, "split") and np.iterable(cv) and not isinstance(cv, str):
        return [(np.asarray(training), np.asarray(test)) for training, test in cv] * repeats
    if isinstance(cv, str) or not hasattr(cv, "split"):
        folds = check_whole("The number of folds", cv, 2, 1000)
        if times is not None:
            return _forwards(times, groups, folds) * repeats
        splitters = _splitters(folds, y, task, repeats, seed, groups)
    else:
        splitters = [cv]
    with warnings.catch_warnings(), as_input_errors():
        warnings.filterwarnings("ignore", "The least populated class")
        found = [split for each in splitters for split in each.split(X, y, *[groups] * (groups is not None))]
    return found * repeats if splitters == [cv] else found


def _splitters(folds: int, y: np.ndarray, task: str, repeats: int, seed: int, groups: Any) -> list[Any]:
    is_stratified = task == "classification"
    most = np.unique(y, return_counts=True)[1].max() if is_stratified else len(y) // 2
    if folds > most:
        advice = f"Use at most {most} folds, or more rows." if most > 1 else "Check the target, or add rows."
        raise InputError(f"There are too few rows for {folds} folds. {advice}")
    if groups is None:
        kind = model_selection.RepeatedStratifiedKFold if is_stratified else model_selection.RepeatedKFold
        return [kind(n_splits=folds, n_repeats=repeats, random_state=seed)]
    _check_enough(len(np.unique(groups)), folds, "groups")
    kind = model_selection.StratifiedGroupKFold if is_stratified else model_selection.GroupKFold
    return [kind(folds, shuffle=True, random_state=seed + repeat) for repeat in range(repeats)]


def _check_enough(most: int, folds: int, what: str) -> None:
    if folds > most:
        advice = f"Use at most {most} folds." if most > 1 else "Check that column."
        raise InputError(f"There are too few different {what} for {folds} folds. {advice}")


def _forwards(times: np.ndarray, groups: Any, folds: int) -> list[Split]:
    """Each fold tests on one period, and trains on all before it. A group belongs to the period in which it begins."""
    if groups is not None:
        beginnings = np.full(groups.max() + 1, times.max())
        np.minimum.at(beginnings, groups, times)
        times = beginnings[groups]
    _check_enough(
        len(np.unique(times)) - 1, folds, "times" if groups is None else "times at which groups begin"
    )
    period = _periods(times, folds + 1)
    return [(np.flatnonzero(period < each), np.flatnonzero(period == each)) for each in range(1, folds + 1)]


def inner_groups(groups: Any, times: Any) -> Any:
    """What a model should hold out together: the groups, or else stretches of time."""
    return groups if groups is not None or times is None else _periods(times, _PERIODS)


def _periods(times: np.ndarray, count: int) -> np.ndarray:
    """Number the rows by which of `count` successive periods they lie in. Equal times share a period."""
    distinct, ranks = np.unique(times, return_inverse=True)
    return ranks * min(count, len(distinct)) // len(distinct)


def checked_times(times: Any, rows: int) -> np.ndarray:
    """Each row's rank in time."""
    import pandas as pd

    given = pd.Series(times) if np.ndim(times) == 1 else pd.Series([])
    if len(given) != rows or given.dtype.kind not in "iufmM" or given.isna().any():
        raise InputError(
            f"times must hold a number or a datetime for each of the {rows} rows, with none missing."
        )
    return given.rank(method="dense").to_numpy(np.int64)
