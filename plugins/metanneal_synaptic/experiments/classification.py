"""Reproduces the thesis's classification results."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any, ClassVar

import numpy as np

import metanneal as ma
from metanneal.learning import Experiment, Figure, Table, mean_and_std
from metanneal_synaptic.experiments import protocol
from metanneal_synaptic.experiments.protocol import TABLES, VARIANTS, cross_validate, mean_errors, runs_of


class _Classification(Experiment):
    cost: ClassVar[str]
    seeds: ClassVar[int]
    published: ClassVar[dict[str, tuple[float, ...]]]

    @property
    def folds(self) -> int:
        return 3 if self.quick else 10

    def models(self) -> dict[str, Any]:
        models = {
            name: protocol.thesis_model(self.quick, cost=self.cost, **each) for name, each in VARIANTS.items()
        }
        return {**models, "linear model": protocol.linear_model()}

    def tasks(self) -> Mapping[str, Callable[[], Any]]:
        seeds = range(self.seed, self.seed + (1 if self.quick else self.seeds))
        return {
            f"{table} | {name} | {seed}": partial(cross_validate, model, table, self.folds, seed)
            for seed, table, (name, model) in product(seeds, TABLES, self.models().items())
            if name != "backpropagation" or seed == self.seed  # One seed of it takes as long as all the rest.
        }

    def findings(self, results: Mapping[str, Any]) -> Sequence[str | Table | Figure]:
        rows = []
        for table, name in product(TABLES, self.models()):
            runs, thesis = (
                runs_of(results, table, name),
                dict(zip(VARIANTS, self.published[table], strict=True)),
            )
            between_folds = np.mean([np.std(run["errors"], ddof=1) for run in runs])
            published = f"{thesis[name]:.3f}" if name in thesis else ""
            rows.append([table, name, published, mean_and_std(mean_errors(runs)), f"{between_folds:.3f}"])
        by_variant = {
            name: np.mean([mean_errors(runs_of(results, table, name)) for table in TABLES], axis=0)
            for name in self.models()
        }
        thesis_means = np.mean(list(self.published.values()), axis=0)
        means = [
            [name, f"{thesis_means[at]:.3f}" if at < len(thesis_means) else "", mean_and_std(measured)]
            for at, (name, measured) in enumerate(by_variant.items())
        ]
        overall = np.mean([by_variant[name] for name in VARIANTS], axis=0)
        return [
            Table(
                f"Validation error over {self.folds} folds after training on {self.cost}; ± is over seeds.",
                ["data", "variant", "thesis", "measured", "over folds"],
                rows,
            ),
            Table(
                "Means over the three data sets.",
                ["variant", "thesis", "measured"],
                [*means, ["all twelve cells", f"{thesis_means.mean():.3f}", mean_and_std(overall)]],
            ),
            Figure(
                "Validation error of the best network so far: mean and spread over folds.",
                partial(self._curves, results),
                (9.6, 3.6),
            ),
        ]

    def _curves(self, results: Mapping[str, Any], figure: Any) -> None:
        for axes, table in zip(figure.subplots(1, len(TABLES), sharey=True), TABLES, strict=True):
            for name in self.models():
                if (runs := runs_of(results, table, name))[0]["curves"]:
                    protocol.draw_curves(axes, runs, name)
            axes.set(title=table, ylim=(0, 0.2 if self.cost == "squared_error" and not self.quick else 0.7))
        figure.axes[0].set_ylabel("error")
        figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)


class Table4(_Classification):
    """Classification after training on squared error, against backpropagation (Table 4, Figures 16 to 21)."""

    cost = "squared_error"
    seeds = 3
    published: ClassVar = {
        "wine": (0.0052, 0.0, 0.0105, 0.0211),
        "iris": (0.0750, 0.0508, 0.0313, 0.0317),
        "cancer": (0.0347, 0.0400, 0.0382, 0.0259),
    }

    def models(self) -> dict[str, Any]:
        epochs = protocol.QUICK_STEPS if self.quick else protocol.STEPS
        return {**super().models(), "backpropagation": ma.use("backprop", steps=epochs)}


class Table5(_Classification):
    """Classification after training on the number of errors (Table 5, Figures 16 to 19)."""

    cost = "misclassified"
    seeds = 2
    published: ClassVar = {
        "wine": (0.2350, 0.0, 0.0125, 0.0),
        "iris": (0.4270, 0.0438, 0.0438, 0.0625),
        "cancer": (0.1710, 0.0552, 0.0362, 0.0362),
    }
