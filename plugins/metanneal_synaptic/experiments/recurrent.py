"""Reproduces the thesis's appendix, which represents a network as one weight matrix."""

import timeit
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

import metanneal as ma
from metanneal.learning import Experiment, Figure, Table, mean_and_std

_UNITS = 6


def _sequence_scores(seed: int) -> list[float]:
    """Accuracy of a recurrent and a feed-forward network at telling whether a bit differs from the last."""
    bits = np.random.default_rng(seed).integers(0, 2, 1201)
    X, y = bits[1:, None], bits[1:] ^ bits[:-1]
    graph = np.ones((_UNITS + 2, _UNITS + 2))
    graph[:, 0] = 0
    models = (
        ma.use("synaptic.network", graph=graph, time_series=True, ticks=2, ridge=0.1, random_state=seed),
        ma.use("synaptic.network", random_state=seed),
    )
    return [model.fit(X[:200], y[:200]).score(X[200:], y[200:]) for model in models]


def _timings(hidden: tuple[int, ...], steps: int) -> list[float]:
    """Microseconds on 256 rows for a NumPy prediction and for an annealing step, as layers and as a matrix."""
    X = np.random.default_rng(0).normal(size=(256, 10))
    layer_of = np.repeat(np.arange(len(hidden) + 2), (10, *hidden, 1))
    forms = {"hidden_layer_sizes": hidden}, {"graph": layer_of[:, None] + 1 == layer_of}
    predictions, annealings = [], []
    for form in forms:
        space = ma.use("synaptic.weights", X=X, y=X[:, 0] > 0, **form)
        problem = ma.Problem(space=space, moves="synaptic.all_weights", cost="synaptic.squared_error")
        result = ma.anneal(problem, steps, schedule=ma.use("constant", temperature=1e9))
        annealings.append(result.seconds / steps * 1e6)
        predictions.append(
            min(timeit.repeat(partial(space.network(result.state).forward, X), number=1, repeat=20)) * 1e6
        )
    return predictions + annealings


class Recurrent(Experiment):
    """A recurrent network on a sequence, and the full matrix against layers (Appendix A, Figure 25)."""

    def tasks(self) -> Mapping[str, Callable[[], Any]]:
        seeds = range(self.seed, self.seed + (1 if self.quick else 10))
        tasks: dict[str, Callable[[], Any]] = {
            f"seed {seed}": partial(_sequence_scores, seed) for seed in seeds
        }
        for hidden in ((20,), (20, 20), (20, 20, 20, 20), (50, 50)):
            tasks["-".join(map(str, (10, *hidden, 1)))] = partial(
                _timings, hidden, 100 if self.quick else 1000
            )
        return tasks

    def findings(self, results: Mapping[str, Any]) -> Sequence[str | Table | Figure]:
        scores = np.transpose([result for name, result in results.items() if name.startswith("seed")])
        names = f"recurrent, {_UNITS} units", "feed-forward, 20 units"
        timings = [
            [
                name,
                *(
                    text
                    for layers, matrix in (times[:2], times[2:])
                    for text in (f"{layers:.0f}", f"{matrix:.0f}", f"{matrix / layers:.1f}")
                ),
            ]
            for name, times in results.items()
            if not name.startswith("seed")
        ]
        return [
            Table(
                "Predicting whether a bit differs from the previous one: accuracy on 1,000 new bits "
                "after training on 200; ± is over seeds.",
                ["network", "accuracy", "worst"],
                [
                    [name, mean_and_std(each), f"{each.min():.3f}"]
                    for name, each in zip(names, scores, strict=True)
                ],
            ),
            Table(
                "Microseconds for 256 rows. A prediction multiplies by the whole matrix; "
                "an annealing step visits only the synapses that exist.",
                ["network", "prediction: layers", "matrix", "ratio", "step: layers", "matrix", "ratio"],
                timings,
            ),
        ]
