"""Helpers of both experiments: fit a named model with several seeds, and summarise the results."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from metanneal import use

SEEDS, QUICK_SEEDS = 20, 2


class Split(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray


def seeds_of(experiment: Any) -> range:
    return range(experiment.seed, experiment.seed + (QUICK_SEEDS if experiment.quick else SEEDS))


def fitted(name: str, settings: Mapping[str, Any], split: Split, seed: int) -> Any:
    return use(name, random_state=seed, **settings).fit(split.X, split.y)


def trials(
    name: str, settings: Mapping[str, Any], split: Split, seeds: Iterable[int]
) -> dict[str, list[float]]:
    """Return each seed's hidden units, accuracies in percent, and the run's cost, steps and seconds."""
    found: dict[str, list[float]] = {}
    for seed in seeds:
        model = fitted(name, settings, split, seed)
        figures = {
            "units": getattr(model, "n_hidden_units_", 0),
            "train": 100 * model.score(split.X, split.y),
            "test": 100 * model.score(split.X_test, split.y_test),
        }
        if result := getattr(model, "result_", None):
            figures.update(cost=result.cost, steps=result.steps, seconds=result.seconds)
        for key, value in figures.items():
            found.setdefault(key, []).append(float(value))
    return found


def unit_columns(units: Sequence[float]) -> list[str]:
    return [f"{np.mean(units):.1f}", f"{min(units):.0f}", f"{max(units):.0f}"]


def accuracy_columns(accuracies: Sequence[float]) -> list[str]:
    return [f"{np.mean(accuracies):.2f}", f"{max(accuracies):.2f}", f"{min(accuracies):.2f}"]


def verdict(holds: Any) -> str:
    return "holds" if holds else "does not hold"
