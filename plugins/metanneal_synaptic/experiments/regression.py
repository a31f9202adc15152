"""Reproduces the thesis's regression on two test functions."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from metanneal.learning import Experiment, Figure, Table, mean_and_std
from metanneal_synaptic.experiments import protocol
from metanneal_synaptic.experiments.protocol import SURFACES, VARIANTS, mean_errors, runs_of

_GRID = np.meshgrid(*[np.linspace(-1, 1, 41)] * 2)


def _learnt_surface(model: Any, name: str, seed: int) -> np.ndarray:
    X = np.random.default_rng(seed).uniform(-1, 1, (400, 2))
    fitted = model.set_params(random_state=seed).fit(X, SURFACES[name](*X.T))
    return fitted.predict(np.column_stack([each.ravel() for each in _GRID])).reshape(_GRID[0].shape).round(3)


class Regression(Experiment):
    """The interaction and harmonic surfaces (Figures 14, 15 and 20)."""

    def models(self) -> dict[str, Any]:
        models = {
            name: protocol.thesis_model(self.quick, "regression", **each) for name, each in VARIANTS.items()
        }
        return {**models, "linear model": protocol.linear_model("regression")}

    def tasks(self) -> Mapping[str, Callable[[], Any]]:
        seeds, folds = range(self.seed, self.seed + (1 if self.quick else 2)), 2 if self.quick else 5
        tasks: dict[str, Callable[[], Any]] = {
            f"{surface} | {name} | {seed}": partial(protocol.cross_validate, model, surface, folds, seed)
            for surface, (name, model), seed in product(SURFACES, self.models().items(), seeds)
        }
        for surface in SURFACES:
            tasks[surface] = partial(_learnt_surface, self.models()["Tsallis"], surface, self.seed)
        return tasks

    def findings(self, results: Mapping[str, Any]) -> Sequence[str | Table | Figure]:
        rows = [
            [name, *(mean_and_std(mean_errors(runs_of(results, each, name)), 4) for each in SURFACES)]
            for name in self.models()
        ]
        caption = (
            "Mean squared validation error on 500 points, with values scaled to [-1, 1]; ± is over seeds. "
            "The thesis gives only curves."
        )
        return [
            Table(caption, ["variant", *SURFACES], rows),
            Figure("Validation error: mean and spread over folds.", partial(_curves, results), (9.6, 3.4)),
            Figure(
                "Each surface, and what Tsallis visiting learnt from 400 points.",
                partial(_surfaces, results),
                (9.6, 2.7),
            ),
        ]


def _curves(results: Mapping[str, Any], figure: Any) -> None:
    for axes, surface in zip(figure.subplots(1, 2), SURFACES, strict=True):
        for name in VARIANTS:
            protocol.draw_curves(axes, runs_of(results, surface, name), name)
        axes.set(title=surface, ylabel="mean squared error", ylim=(0, None))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)


def _surfaces(results: Mapping[str, Any], figure: Any) -> None:
    for pair, (name, surface) in zip(
        figure.subplots(1, 4, sharey=True).reshape(2, 2), SURFACES.items(), strict=True
    ):
        truth = surface(*_GRID)
        for axes, values, title in zip(pair, (truth, results[name]), (name, "learnt"), strict=True):
            axes.contourf(*_GRID, values, np.linspace(truth.min(), truth.max(), 16), extend="both")
            axes.set(title=title, aspect="equal")
