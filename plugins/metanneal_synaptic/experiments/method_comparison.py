"""Compares synaptic and constructive annealing, each on the other's data, which neither publication did."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

import metanneal as ma
from metanneal.learning import Experiment, Figure, Table, mean_and_std
from metanneal.parts import clock
from metanneal_synaptic.experiments import protocol

_TABLES = (*protocol.TABLES, "monk2", "circles")


def _compare_on_fold(table: str, folds: int, fold: int, seed: int, quick: bool) -> dict[str, list[float]]:
    """Return each method's accuracy, number of parameters and seconds."""
    X, y, held_X, held_y = protocol.folds_of(table, folds, seed)[fold]
    results = {}

    def fit_and_score(name: str, model: Any) -> list[float]:
        began = clock()
        model.fit(X, y)
        seconds = clock() - began
        size = (
            model.n_parameters_
            if hasattr(model, "network_")
            else model[-1].coef_.size + model[-1].intercept_.size
        )
        results[name] = [model.score(held_X, held_y), size, seconds]
        return results[name]

    builder = ma.use("constructive.published", random_state=seed, **({"steps": 500} if quick else {}))
    _, size, seconds = fit_and_score("constructive", builder)
    synaptic = partial(protocol.thesis_model, quick, random_state=seed)
    classes = len(set(y))
    units = max(round((size - classes) / (X.shape[1] + 1 + classes)), 1)
    fit_and_score("synaptic, same size", synaptic(hidden_layer_sizes=units))
    trial = synaptic(steps=3000).fit(X, y).result_
    fit_and_score("synaptic, same time", synaptic(steps=int(seconds / trial.seconds * trial.steps)))
    fit_and_score("hybrid", ma.use("synaptic.hybrid", builder=builder, random_state=seed))
    fit_and_score("linear model", protocol.linear_model())
    return results


class Methods(Experiment):
    """Both published methods on both publications' data, at matched size and time, and their hybrid."""

    def tasks(self) -> Mapping[str, Callable[[], Any]]:
        folds, seeds = (2, [self.seed]) if self.quick else (5, [self.seed, self.seed + 1])
        return {
            f"{table} | {seed}, {fold}": partial(_compare_on_fold, table, folds, fold, seed, self.quick)
            for table in _TABLES
            for seed in seeds
            for fold in range(folds)
        }

    def findings(self, results: Mapping[str, Any]) -> Sequence[str | Table | Figure]:
        rows = []
        for table in _TABLES:
            runs = protocol.runs_of(results, table)
            for name in runs[0]:
                scores, sizes, seconds = np.transpose([run[name] for run in runs])
                rows.append(
                    [table, name, mean_and_std(scores), f"{sizes.mean():.0f}", f"{seconds.mean():.2f}"]
                )
        caption = (
            "Cross-validated accuracy, ± over folds and seeds. Synaptic annealing gets as many parameters, or as much "
            "time, as the constructive fit used. MONK-2 uses all 432 examples."
        )
        return [Table(caption, ["data", "method", "accuracy", "parameters", "seconds"], rows)]
