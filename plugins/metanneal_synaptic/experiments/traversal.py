"""Reproduces the thesis's plots of the path that a 2-2-1 network takes through weight space."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

import metanneal as ma
from metanneal.learning import Experiment, Figure, Table, mean_and_std
from metanneal_synaptic.experiments.protocol import sample_surface

_PUBLISHED = {
    "Gaussian": (0.05549, 0.07743),
    "Cauchy": (0.03028, 0.08878),
    "Tsallis": (0.07390, 0.07202),
    "Tsallis, weight-based": (0.06947, 0.07229),
    "uniform": (0.16111, 0.14773),
}
_PLOTTED_WEIGHTS = [1, 5]
"""The weights from the first input to the first unit, and from the second to the second."""


def _moves() -> dict[str, Any]:
    tsallis, move = (
        ma.use("tsallis", q=2.5, limit=100),
        partial(ma.use, "synaptic.all_weights", step_size=0.001),
    )
    return {
        "Gaussian": move(visiting="gaussian"),
        "Cauchy": move(visiting="cauchy"),
        "Tsallis": move(visiting=tsallis),
        "Tsallis, weight-based": move(visiting=tsallis, anisotropy="weight_based"),
        "Tsallis, weight-based as in the prose": move(
            visiting=tsallis, anisotropy=ma.use("weight_based", scaled=False)
        ),
        "uniform": move(visiting="uniform"),
    }


def _walk(
    move: Any, seed: int, steps: int, extra_costs: Sequence[Any] = (), **options: Any
) -> tuple[Any, Any]:
    X, y = sample_surface("interaction", 200, seed)
    space = ma.use(
        "synaptic.weights",
        X=X[:100],
        y=y[:100],
        task="regression",
        hidden_layer_sizes=2,
        output_activation="tanh",
        scaling="range",
        initial_range=0.1,
    )

    def errors(state: np.ndarray) -> np.ndarray:
        return ((space.network(state).predict(X) - y) ** 2).reshape(2, 100).mean(axis=1)

    problem = ma.Problem(space=space, moves=move, cost=["synaptic.squared_error", *extra_costs])
    return ma.anneal(
        problem, steps, schedule=ma.use("fast", start=10), adapt=False, seed=seed, **options
    ), errors


def _outcomes(move: Any, seeds: range) -> list[list[float]]:
    """For each seed: training and validation error, and the sum of squared weights at 5,000 and 50,000 steps."""
    outcomes = []
    for seed in seeds:
        result, errors = _walk(move, seed, 5000)
        later = _walk(move, seed, 50_000)[0].state
        outcomes.append([*errors(result.state), result.state @ result.state, later @ later])
    return outcomes


def _path(move: Any, seed: int, steps: int) -> dict[str, Any]:
    seen: list[np.ndarray] = []

    def record(state: np.ndarray) -> float:
        seen.append(state.copy())
        return 0.0

    result, errors = _walk(move, seed, steps, [record], trace="proposals")
    states, accepted = np.array(seen[: steps + 1]), result.trace.acceptance == 1
    current = states[np.maximum.accumulate(np.arange(steps + 1) * np.append(True, accepted))]
    sampled = current[:: steps // 100]
    return {
        "current": current[:, _PLOTTED_WEIGHTS].round(4),
        "proposed": states[1:, _PLOTTED_WEIGHTS].round(4),
        "accepted": accepted,
        "errors": [errors(state) for state in sampled],
        "norms": (sampled**2).sum(axis=1),
    }


class Traversal(Experiment):
    """Weight-space traversals of a 2-2-1 network (Table 1, Figures 8 to 12)."""

    def tasks(self) -> Mapping[str, Callable[[], Any]]:
        seeds, steps = range(self.seed, self.seed + (2 if self.quick else 20)), 500 if self.quick else 5000
        tasks: dict[str, Callable[[], Any]] = {
            name: partial(_outcomes, move, seeds) for name, move in _moves().items()
        }
        tasks.update(
            {f"path {name}": partial(_path, _moves()[name], self.seed, steps) for name in _PUBLISHED}
        )
        return tasks

    def findings(self, results: Mapping[str, Any]) -> Sequence[str | Table | Figure]:
        rows = []
        for name in _moves():
            training, validation, norm, later = np.transpose(results[name])
            published = [f"{error:.3f}" for error in _PUBLISHED.get(name, ())] or ["", ""]
            rows.append(
                [
                    name,
                    published[0],
                    mean_and_std(training),
                    published[1],
                    mean_and_std(validation),
                    f"{np.median(norm):.3g}",
                    f"{np.median(later):.3g}",
                ]
            )
        caption = (
            "Mean squared error after 5,000 steps, ± over seeds (the thesis has one run), "
            "and the median sum of squared weights after 5,000 and 50,000 steps."
        )
        header = ["variant", "thesis", "training", "thesis", "validation", "Σw²", "Σw² later"]
        figures = [
            Figure(
                f"{name}: the path of two weights, the errors and the sum of squared weights.",
                partial(_draw, results[f"path {name}"]),
                (9.6, 2.6),
            )
            for name in _PUBLISHED
        ]
        return [Table(caption, header, rows), *figures]


def _draw(path: Mapping[str, Any], figure: Any) -> None:
    from matplotlib.collections import LineCollection

    walk, errors, norms = figure.subplots(1, 3)
    current, proposed, accepted = (np.array(path[key]) for key in ("current", "proposed", "accepted"))
    rejected = np.stack((current[:-1], proposed), axis=1)[~accepted]
    walk.add_collection(
        LineCollection(list(rejected), colors="C3", linewidths=0.3, alpha=0.4, label="rejected"),
        autolim=False,
    )
    walk.plot(*current.T, linewidth=0.6, label="accepted")
    for word, point in (("start", current[0]), ("end", current[-1])):
        walk.annotate(word, point, fontweight="bold")
    walk.margins(0.2)
    walk.locator_params(nbins=4)
    walk.set(xlabel="w1", ylabel="w2")
    steps = np.linspace(0, len(accepted), len(path["norms"]))
    errors.plot(steps, path["errors"], label=["training", "validation"])
    errors.set(xlabel="step", ylabel="mean squared error")
    norms.plot(steps, path["norms"], color="C2")
    norms.set(xlabel="step", ylabel="Σw²")
    for axes in (walk, errors):
        axes.legend(fontsize="small")
