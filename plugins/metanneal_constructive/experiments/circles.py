"""The paper's four embedded circles, and its Figure 2."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from metanneal.learning import Experiment, Figure, Table, load_dataset
from metanneal_constructive.experiments.trials import (
    Split,
    accuracy_columns,
    fitted,
    seeds_of,
    trials,
    unit_columns,
    verdict,
)

_MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "second order": ("constructive.published", {"unit_costs": (1, 1, 1)}),
    "first order": ("constructive.published", {"unit_costs": (1 / 3, math.inf, math.inf)}),
    "greedy": ("constructive.greedy", {}),
    "default": ("constructive.network", {}),
    "linear model": ("linear_model", {}),
}
_PUBLISHED = {"second order": ("5", "100.00"), "first order": ("19", "98.33"), "greedy": ("10", "83.33")}
_DRAWN = ("second order", "first order", "default")
_AXIS = np.linspace(-4.6, 4.6, 161)
_SIZES, _QUICK_SIZES = range(2, 15), (3, 6, 11)
_BACKPROP_RUNS = 5
_BACKPROP = {"learning_rate": 0.1, "steps": 50_000}
"""The paper gives no settings, and the synaptic thesis's learning rate of 0.01 learns nothing here."""


def _circles() -> Split:
    points, labels = (np.asarray(each) for each in load_dataset("circles"))
    return Split(points, labels, points, labels)


def _regions(name: str, settings: Mapping[str, Any], seed: int) -> dict[str, Any]:
    model = fitted(name, settings, _circles(), seed)
    grid = np.stack(np.meshgrid(_AXIS, _AXIS), axis=-1).reshape(-1, 2)
    return {"classes": "".join(map(str, model.predict(grid))), "units": model.n_hidden_units_}


@attrs.frozen(kw_only=True)
class Circles(Experiment):
    """The paper's four circles: second-order units against hyperplanes, greedy search and backpropagation."""

    @property
    def _sizes(self) -> Sequence[int]:
        return _QUICK_SIZES if self.quick else _SIZES

    def tasks(self) -> Mapping[str, Callable[[], Any]]:
        split, seeds = _circles(), seeds_of(self)
        tasks = {label: functools.partial(trials, *model, split, seeds) for label, model in _MODELS.items()}
        for size in self._sizes:
            settings = {"hidden_layer_sizes": (size,), **_BACKPROP}
            runs = seeds[: 1 if self.quick else _BACKPROP_RUNS]
            tasks[f"backprop {size}"] = functools.partial(trials, "backprop", settings, split, runs)
        drawn = {
            f"regions {label}": functools.partial(_regions, *_MODELS[label], self.seed) for label in _DRAWN
        }
        return {**tasks, **drawn}

    def findings(self, results: Mapping[str, Any]) -> Sequence[str | Table | Figure]:
        backprop = {size: results[f"backprop {size}"]["train"] for size in self._sizes}
        smallest = min((size for size, runs in backprop.items() if max(runs) == 100), default=None)
        rows = [
            [
                label,
                *_PUBLISHED.get(label, ("", "")),
                *unit_columns(results[label]["units"]),
                *accuracy_columns(results[label]["train"]),
            ]
            for label in _MODELS
        ]
        return [
            "30 points lie on each of four circles, and the middle two circles are one class. The paper "
            "gives no radii; ours are 1 to 4. "
            f"Accuracy is on the training points, over {len(seeds_of(self))} seeds.",
            Table(
                "The four circles",
                ["method", "paper's units", "paper's %", "units", "min", "max", "%", "best", "worst"],
                rows,
            ),
            Table(
                "Backpropagation, with a learning rate of {learning_rate} for {steps:,} epochs".format(
                    **_BACKPROP
                ),
                ["hidden units", "%", "best", "worst"],
                [[str(size), *accuracy_columns(runs)] for size, runs in backprop.items()],
            ),
            "The smallest backpropagation network that solves the circles has 11 hidden units in the paper. "
            + (
                f"Of the sizes that we tried, it has {smallest}."
                if smallest
                else "None that we tried solves them."
            ),
            _claims(results, smallest),
            Figure(
                f"Decision boundaries for seed {self.seed}",
                functools.partial(_draw, {label: results[f"regions {label}"] for label in _DRAWN}),
                (9.0, 3.3),
            ),
        ]


def _claims(results: Mapping[str, Any], smallest_backprop: int | None) -> Table:
    units = {label: np.mean(results[label]["units"]) for label in _PUBLISHED}
    right = {label: np.mean(results[label]["train"]) for label in _PUBLISHED}
    second = units["second order"]
    claims = [
        ("Second-order units solve it, with at most 5", right["second order"] == 100 and second <= 5),
        ("Hyperplanes alone need more units", units["first order"] > second),
        ("Hyperplanes alone are less accurate", right["first order"] < right["second order"]),
        ("Greedy search is less accurate than annealed hyperplanes", right["greedy"] < right["first order"]),
        ("Backpropagation needs more units than the second order", (smallest_backprop or math.inf) > second),
    ]
    return Table(
        "The paper's claims", ["claim", "verdict"], [[claim, verdict(holds)] for claim, holds in claims]
    )


def _draw(regions: Mapping[str, Any], figure: Any) -> None:
    points, labels = _circles()[:2]
    for axes, (label, found) in zip(figure.subplots(1, len(regions)), regions.items(), strict=True):
        classes = np.array(list(found["classes"]), int).reshape(len(_AXIS), -1)
        axes.contourf(_AXIS, _AXIS, classes, [-0.5, 0.5, 1.5], colors=["#dbe9f6", "#fde3c8"])
        for each, (colour, marker) in enumerate((("#1f5f99", "o"), ("#c55a00", "^"))):
            axes.scatter(*points[labels == each].T, s=9, color=colour, marker=marker)
        axes.set(title=f"{label}: {found['units']} units", aspect="equal", xticks=[], yticks=[])
