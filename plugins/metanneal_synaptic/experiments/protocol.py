"""Shared by the experiments: the thesis's variants, its test functions and its cross-validation."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import metanneal as ma
from metanneal.learning import TracesErrors, load_dataset

TABLES = ("wine", "iris", "cancer")
VARIANTS = {
    "Gaussian": {"visiting": "gaussian", "anisotropy": "isotropic"},
    "Cauchy": {"visiting": "cauchy", "anisotropy": "isotropic"},
    "Tsallis": {"visiting": "tsallis", "anisotropy": "isotropic"},
    "Tsallis, weight-based": {"visiting": "tsallis", "anisotropy": "weight_based"},
}
STEPS = 300_000
QUICK_STEPS = 6000


def thesis_model(quick: bool, task: str = "classification", **parameters: Any) -> Any:
    steps = parameters.pop("steps", QUICK_STEPS if quick else STEPS)
    schedule = ma.use("fast", start=100, reanneal_every=max(steps // 3, 1))
    return ma.use("synaptic.published", task=task, **{"steps": steps, "schedule": schedule, **parameters})


def linear_model(task: str = "classification") -> Any:
    return make_pipeline(StandardScaler(), ma.use("linear_model", task=task))


def interaction(u1: np.ndarray, u2: np.ndarray) -> np.ndarray:
    first = np.exp((u1 + 1) / 2) * np.sin(13 * (u1 / 2 - 0.1) ** 2)
    return 1.9 * (1.35 + first * np.exp((u2 + 1) / 2) * np.sin(3.5 * u2 + 3.5))


def harmonic(u1: np.ndarray, u2: np.ndarray) -> np.ndarray:
    return np.sin(2 * np.pi * np.hypot(u1, u2))


SURFACES = {"interaction": interaction, "harmonic": harmonic}


def sample_surface(name: str, points: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Sample a test function. Values are centred and scaled to [-1, 1], the range of a tanh output."""
    X = np.random.default_rng(seed).uniform(-1, 1, (points, 2))
    y = SURFACES[name](*X.T)
    return X, (y - y.mean()) / np.abs(y - y.mean()).max()


def folds_of(name: str, folds: int, seed: int) -> list[tuple[Any, Any, Any, Any]]:
    X, y = sample_surface(name, 500, seed) if name in SURFACES else map(np.asarray, load_dataset(name))
    splitter = (KFold if name in SURFACES else StratifiedKFold)(folds, shuffle=True, random_state=seed)
    return [(X[training], y[training], X[test], y[test]) for training, test in splitter.split(X, y)]


def cross_validate(model: Any, name: str, folds: int, seed: int) -> dict[str, Any]:
    """Return each fold's validation error, and its learning curve if the model records one."""
    errors, curves, steps = [], [], None
    for number, (X, y, held_X, held_y) in enumerate(folds_of(name, folds, seed)):
        fitted = clone(model)
        if isinstance(fitted, TracesErrors):
            fitted.random_state = 100 * seed + number  # type: ignore[attr-defined]
            curve = fitted.fit(X, y, validation=(held_X, held_y)).curve_
            every = slice(None, None, len(curve["step"]) // 150 + 1)
            steps = curve["step"][every]
            curves.append(curve["validation_error"][every].round(4))
        else:
            fitted.fit(X, y)
        predicted = fitted.predict(held_X)
        errors.append(((predicted - held_y) ** 2 if name in SURFACES else predicted != held_y).mean())
    return {"errors": errors, "steps": steps, "curves": curves}


def runs_of(results: Mapping[str, Any], *key: str) -> list[Any]:
    """The results for all seeds of one table cell: those of the tasks named "A | B | seed" for the key (A, B)."""
    return [result for name, result in results.items() if tuple(name.split(" | ")[:-1]) == key]


def mean_errors(runs: Sequence[Any]) -> np.ndarray:
    return np.array([np.mean(run["errors"]) for run in runs])


def draw_curves(axes: Any, runs: Sequence[Any], label: str) -> None:
    """Plot the mean learning curve over all folds, with a band of one standard deviation."""
    curves = np.array([curve for run in runs for curve in run["curves"]])
    steps, mean, spread = np.array(runs[0]["steps"]) / 1000, curves.mean(axis=0), curves.std(axis=0)
    (line,) = axes.plot(steps, mean, linewidth=1.2, label=label)
    axes.fill_between(
        steps, np.maximum(mean - spread, 0), mean + spread, color=line.get_color(), alpha=0.1, linewidth=0
    )
    axes.set_xlabel("thousands of steps")
