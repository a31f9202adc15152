"""Variants of the thesis's method that each change one setting, compared on the same folds."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any, ClassVar

import numpy as np
from scipy import stats

import metanneal as ma
from metanneal.learning import Experiment, Figure, Table
from metanneal_synaptic.experiments import protocol
from metanneal_synaptic.experiments.protocol import cross_validate, runs_of

_FOLDS = 5


class _Variants(Experiment):
    tables: ClassVar[tuple[str, ...]]

    @abstractmethod
    def changes(self, task: str) -> dict[str, dict[str, Any]]:
        """Each variant's name and parameters, starting with the unchanged method."""

    def tasks(self) -> Mapping[str, Callable[[], Any]]:
        tasks = {}
        for table, seed in product(self.tables, range(self.seed, self.seed + (1 if self.quick else 2))):
            task = "regression" if table in protocol.SURFACES else "classification"
            for name, change in self.changes(task).items():
                model = protocol.thesis_model(self.quick, task, **{**protocol.VARIANTS["Tsallis"], **change})
                tasks[f"{table} | {name} | {seed}"] = partial(
                    cross_validate, model, table, 2 if self.quick else _FOLDS, seed
                )
        return tasks

    def findings(self, results: Mapping[str, Any]) -> Sequence[str | Table | Figure]:
        def errors(table: str, name: str) -> np.ndarray:
            return np.ravel([run["errors"] for run in runs_of(results, table, name)])

        names = list(self.changes("classification"))
        rows = [
            [
                name,
                *(
                    _mean_with_significance(errors(table, name), errors(table, names[0]))
                    for table in self.tables
                ),
            ]
            for name in names
        ]
        caption = (
            "Validation error (mean squared error for a surface). A mark says that the change helps (+) or harms (-) "
            "by more than the noise between folds, by a corrected paired t-test at 5%."
        )
        return [Table(caption, ["variant", *self.tables], rows)]


def _mean_with_significance(errors: np.ndarray, baseline: np.ndarray) -> str:
    differences = errors - baseline
    critical_difference = np.sqrt(
        differences.var(ddof=1) * (1 / len(differences) + 1 / (_FOLDS - 1))
    ) * stats.t.isf(0.025, len(differences) - 1)
    return f"{errors.mean():.4f}" + (
        " (+)"
        if differences.mean() < -critical_difference
        else " (-)"
        if differences.mean() > critical_difference
        else ""
    )


class Tails(_Variants):
    """How the limit on Tsallis draws, which the thesis does not state, affects its results."""

    tables = protocol.TABLES

    def changes(self, task: str) -> dict[str, dict[str, Any]]:
        limits = {"limit 100": 100, "limit 1,000": 1000, "no limit": None}
        return {name: {"visiting": ma.use("tsallis", q=2.6, limit=limit)} for name, limit in limits.items()}


class Extensions(_Variants):
    """The extensions that the thesis proposes (section 5.2), each against plain Tsallis visiting."""

    tables = ("wine", "iris", "harmonic")

    def changes(self, task: str) -> dict[str, dict[str, Any]]:
        tsallis = partial(ma.use, "tsallis", q=2.6, limit=100)
        waves = ma.use(
            "oscillating",
            start=0.1,
            end=0.001,
            waves=15,
            swing=10,
            reanneal_every=(protocol.QUICK_STEPS if self.quick else protocol.STEPS) // 3,
        )
        return {
            "plain": {},
            "visiting temperature 1 to 0.1": {"visiting": tsallis(final_temperature=0.1)},
            "q 2.6 to 1.5": {"visiting": tsallis(final_q=1.5)},
            "oscillating temperature": {"schedule": waves},
            "oscillating step size": {
                "moves": ma.use("synaptic.all_weights", visiting=tsallis(), swing=5, waves=45)
            },
            "descent every 1,000 steps": {"moves": ["all_weights", ma.use("synaptic.descend", every=1000)]},
            "weight norm in the cost": {"ridge": 0.01},
            "weight-based anisotropy": {"anisotropy": "weight_based"},
            "constant-pull anisotropy": {"anisotropy": ma.use("synaptic.constant_pull", strength=1)},
            "power-series activations": {"activation": "power_series"},
        }
