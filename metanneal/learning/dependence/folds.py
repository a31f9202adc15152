"""Splits a table's rows into folds: for a score, and for a model's own choices."""

import warnings
from typing import Any

import numpy as np
from sklearn import model_selection

from metanneal.errors import InputError
from metanneal.learning.dependence.finding import Dependence, periods
from metanneal.parts import check_whole

Split = tuple[np.ndarray, np.ndarray]


def held_out_folds(rows: int, groups: np.ndarray | None, count: int) -> list[np.ndarray]:
    """For each of up to `count` folds, a mask of the rows that it holds out. A group stays in one fold.

    Without groups the rows are dealt out in turn, which suits a `TrainingSet`. One group gives no folds.
    """
    if groups is None:
        members = np.arange(rows)
    else:
        labels, members = np.unique(groups[:rows], return_inverse=True)
        members = np.random.default_rng(0).permutation(len(labels))[members]
    count = min(count, int(members.max()) + 1)
    return [members % count == fold for fold in range(count)] if count > 1 else []


def is_count(cv: Any) -> bool:
    return isinstance(cv, str) or not (hasattr(cv, "split") or np.iterable(cv))


def splits_of(
    cv: Any, X: Any, y: np.ndarray, has_classes: bool, repeats: int, seed: int, dependence: Dependence
) -> list[Split]:
    """Return pairs of training and test rows. `cv` is a number of folds, a splitter, or such pairs."""
    groups, times, copies = dependence.groups, dependence.times, dependence.copies
    if not is_count(cv):
        given = _split(cv, X, y, groups) if hasattr(cv, "split") else cv
        return [(_rows(training), _rows(test)) for training, test in given] * repeats
    folds = check_whole("The number of folds", cv, 2, 1000)
    if dependence.notes and groups is not None:  # The user did not ask for these groups, so they get a score.
        folds = min(folds, groups.max() + 1)
    if times is not None:
        return _forwards(times, copies if groups is None else groups, folds) * repeats
    if groups is not None:
        _check_enough(len(np.unique(groups)), folds, "different groups")
        kind = model_selection.StratifiedGroupKFold if has_classes else model_selection.GroupKFold
        splitters = [kind(folds, shuffle=True, random_state=seed + repeat) for repeat in range(repeats)]
        found = [split for each in splitters for split in _split(each, X, y, groups)]
        return [(training, test) for training, test in found if len(test)]
    if copies is None:
        return _shuffled(y, has_classes, folds, repeats, seed)
    _, firsts, originals = np.unique(copies, return_index=True, return_inverse=True)
    held_out = (
        np.isin(originals, test) for _, test in _shuffled(y[firsts], has_classes, folds, repeats, seed)
    )
    return [(np.flatnonzero(~is_held), np.flatnonzero(is_held)) for is_held in held_out]


def _rows(given: Any) -> np.ndarray:
    rows = np.asarray(given)
    return np.flatnonzero(rows) if rows.dtype == bool else rows


def for_classes(splits: list[Split], y: np.ndarray, dependence: Dependence, needs_two: bool) -> list[Split]:
    """Refuse a fold that trains on one class. If the metric `needs_two`, test a period of one class with the next."""
    if dependence.groups is None and dependence.times is None:
        return splits
    merged: list[Split] = []
    needs_next = False
    for training, test in splits:
        if len(classes := np.unique(y[training])) < 2:
            raise InputError(
                f"A fold of {dependence.tested_on} would train on the class {classes.tolist()[0]!r} alone, so there is "
                "no honest score. Add data, or shuffle the rows with --independent (groups=False in Python)."
            )
        is_last = dependence.times is None or dependence.times[test].max() == dependence.times.max()
        has_one = needs_two and dependence.times is not None and len(np.unique(y[test])) < 2
        if merged and len(training) > len(merged[-1][0]) and (needs_next or (has_one and is_last)):
            training, test = merged[-1][0], np.union1d(merged.pop()[1], test)
        merged.append((training, test))
        needs_next = needs_two and not is_last and len(np.unique(y[test])) < 2
    return merged


def _split(splitter: Any, X: Any, y: np.ndarray, groups: np.ndarray | None) -> list[Split]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        return list(splitter.split(X, y) if groups is None else splitter.split(X, y, groups))


def _shuffled(y: np.ndarray, has_classes: bool, folds: int, repeats: int, seed: int) -> list[Split]:
    most = np.unique(y, return_counts=True)[1].max() if has_classes else len(y) // 2
    _check_enough(most, folds, "rows")
    kind = model_selection.RepeatedStratifiedKFold if has_classes else model_selection.RepeatedKFold
    return _split(kind(n_splits=folds, n_repeats=repeats, random_state=seed), y, y, None)


def _check_enough(most: int, folds: int, what: str) -> None:
    if folds > most:
        advice = f"Use at most {most} folds." if most > 1 else "Check the columns, or add rows."
        raise InputError(f"There are too few {what} for {folds} folds. {advice}")


def _forwards(times: np.ndarray, groups: Any, folds: int) -> list[Split]:
    """Each fold tests on one period, and trains on all before it. A group belongs to the period in which it begins."""
    if groups is not None:
        beginnings = np.full(groups.max() + 1, times.max())
        np.minimum.at(beginnings, groups, times)
        times = beginnings[groups]
    what = "different times" if groups is None else "different times at which groups begin"
    _check_enough(len(np.unique(times)) - 1, folds, what)
    period = periods(times, folds + 1)
    return [(np.flatnonzero(period < each), np.flatnonzero(period == each)) for each in range(1, folds + 1)]
