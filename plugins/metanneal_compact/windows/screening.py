"""Narrows the pool of thousands of window features down to the candidates of a search."""

import math
from typing import Any

import attrs
import numpy as np
from threadpoolctl import threadpool_limits

from metanneal.errors import InputError, InputTypeError
from metanneal.learning import WindowFeature, Windows
from metanneal.parts import resolve
from metanneal_compact.windows.families import FAMILIES

_CANDIDATES = 96
_MAX_ROWS, _MAX_CELLS, _MAX_SAMPLES_READ = 2000, 3_000_000, 1_500_000_000
_MIN_ROWS = 200
_TREES, _MAX_OUTPUTS = 100, 32
_MAX_CORRELATION = 0.95
_RIDGE = 0.05
_PART_MARGIN = 1.1
_GLITCH_SHARE, _GLITCH_DISTANCE = 0.01, 8
"""So few values count as lying at most this many times the range of the others beyond those."""


def screened(
    X: Any, y: np.ndarray, is_regression: bool, rows: np.ndarray, families: Any, names: Any
) -> Windows:
    """The windows' shape, with the features of `families` that best predict `y` on these `rows`."""
    windows, rng = Windows.of(X, names), np.random.default_rng(0)
    pool = pool_of(windows, families)
    if len(pool) <= _CANDIDATES:
        return attrs.evolve(windows, features=tuple(pool))
    read = sum(each.count(windows.samples) for each in pool)
    count = max(min(_MAX_ROWS, _MAX_CELLS // len(pool), _MAX_SAMPLES_READ // read), _MIN_ROWS)
    classes = np.zeros(len(rows), int) if is_regression else _class_numbers(y[rows])
    targets = (
        _z_scores(y[rows].astype(float).reshape(len(rows), -1), 5) if is_regression else _codes(classes, rng)
    )
    sample = _sample(classes, count, rng)
    values = standardised_values(windows, pool, np.asarray(X)[rows[sample]])
    targets = targets[sample] - targets[sample].mean(axis=0)
    summaries = set(windows.features)
    summary = [at for at, each in enumerate(pool) if each in summaries][: _CANDIDATES // 2]
    with threadpool_limits(1, "blas"):  # Threads would change the rounding, and with it the choice.
        chosen = dict.fromkeys([*summary, *forward_selection(values, targets, _CANDIDATES // 4)])
        useful = np.flatnonzero(_beats_whole_window(pool, values, targets))
        for at in useful[_by_importance(values[:, useful], targets)].tolist():
            if len(chosen) == _CANDIDATES:
                break
            correlations = values[:, at] @ values[:, list(chosen)]
            if np.abs(correlations).max(initial=0) < _MAX_CORRELATION * len(values):
                chosen[at] = None
    return attrs.evolve(windows, features=tuple(pool[at] for at in sorted(chosen or [0])))


def pool_of(windows: Windows, families: Any) -> list[WindowFeature]:
    if families is None:
        families = list(FAMILIES)
    by_name: dict[str, WindowFeature] = {}
    channels = [str(at) for at in range(len(windows.channels))]
    for given in families if isinstance(families, list | tuple) else [families]:
        family = resolve(given, "window_features", prefer="compact")
        members = family.features(windows.samples, len(channels)) if hasattr(family, "features") else [family]
        for each in members:
            if not isinstance(each, WindowFeature):
                raise InputTypeError(
                    f"features takes names of families, or WindowFeatures, not {each!r:.60}."
                )
            if max(each.channel, each.other) >= len(channels):
                raise InputError(f"{each} reads a channel that the windows lack. They count from 0.")
            if each.count(windows.samples) > 2 * (each.statistic != "mean"):
                by_name.setdefault(each.name(windows.samples, channels), each)
    if not by_name:
        raise InputError(f"None of the features fits a window of {windows.samples} samples. Name others.")
    return list(by_name.values())


def _class_numbers(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels.ravel().astype(str), return_inverse=True)[1]


def _codes(classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One output for each class, or random codes for very many."""
    count = classes.max() + 1
    return (np.eye(count) if count <= _MAX_OUTPUTS else rng.normal(size=(count, _MAX_OUTPUTS)))[classes]


def _sample(classes: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Rare classes get more than their share."""
    odds = np.bincount(classes)[classes] ** -0.5
    return np.sort(rng.choice(len(classes), min(count, len(classes)), replace=False, p=odds / odds.sum()))


def standardised_values(windows: Windows, pool: list[WindowFeature], X: np.ndarray) -> np.ndarray:
    values = attrs.evolve(windows, features=tuple(pool)).table(X).to_numpy()
    return _standardised(_z_scores(values, 4)).astype(np.float32)


def _beats_whole_window(pool: list[WindowFeature], values: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Where windows begin anywhere in a signal, a feature of a part is only a noisier copy of that of the whole."""
    relevance = np.square(targets.T @ values).sum(axis=0)
    place_of = {each: at for at, each in enumerate(pool)}
    wholes = np.array(
        [place_of.get(attrs.evolve(each, start=0, stop=32), at) for at, each in enumerate(pool)]
    )
    return (wholes == np.arange(len(pool))) | (relevance > _PART_MARGIN * relevance[wholes])


def _z_scores(values: np.ndarray, limit: float) -> np.ndarray:
    """Clipped at the `limit`. A glitch is clipped first, or it would squeeze all other values to nearly 0."""
    rank = math.ceil(_GLITCH_SHARE * (len(values) - 1))
    least, most = np.sort(values, axis=0)[[rank, -1 - rank]]
    margins = np.where(most > least, _GLITCH_DISTANCE * (most - least), np.inf)
    return _standardised(values.clip(least - margins, most + margins)).clip(-limit, limit)


def _standardised(values: np.ndarray) -> np.ndarray:
    spreads = values.std(axis=0)
    return (values - values.mean(axis=0)) / np.where(spreads > 0, spreads, 1)


def forward_selection(values: np.ndarray, targets: np.ndarray, count: int) -> list[int]:
    """One at a time, the feature that most lowers the squared error of a linear model of all so far."""
    rest, errors, chosen = values.copy(), targets.astype(np.float32), list[int]()
    for _ in range(min(count, len(values) // 4)):
        norms = np.einsum("ij,ij->j", rest, rest)
        best = int((np.square(errors.T @ rest).sum(axis=0) / (norms + _RIDGE * len(values))).argmax())
        if norms[best] < 1e-3 * len(values):
            break
        direction = rest[:, best] / np.sqrt(norms[best])
        rest -= np.outer(direction, direction @ rest)
        errors -= np.outer(direction, direction @ errors)
        chosen.append(best)
    return chosen


def _by_importance(values: np.ndarray, targets: np.ndarray) -> list[int]:
    """The features that a forest uses, the most useful first. It finds those that matter only together."""
    from sklearn.ensemble import ExtraTreesRegressor

    trees = _TREES * int(np.clip(_MAX_ROWS / len(values), 1, 4))
    forest = ExtraTreesRegressor(
        trees, max_features="sqrt", min_samples_leaf=1 + len(values) // 300, random_state=0
    )
    importances = forest.fit(values, targets if targets.shape[1] > 1 else targets[:, 0]).feature_importances_
    return np.argsort(-importances, kind="stable")[: np.count_nonzero(importances)].tolist()
