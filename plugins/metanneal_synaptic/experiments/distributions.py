"""The shapes of the visiting distributions."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

import metanneal as ma
from metanneal.learning import Experiment, Figure, Table

_TAIL_PROBABILITIES = np.geomspace(1e-4, 1, 300)


def _distributions() -> dict[str, Any]:
    return {
        "Gaussian": ma.use("gaussian"),
        "Cauchy": ma.use("cauchy"),
        "Tsallis, q = 1.5": ma.use("tsallis", q=1.5),
        "Tsallis, q = 2.6": ma.use("tsallis", q=2.6),
        "Tsallis, q = 2.6, T = 0.5": ma.use("tsallis", q=2.6, temperature=0.5),
        "Tsallis, q = 2.6, limit 100": ma.use("tsallis", q=2.6, limit=100),
        "uniform": ma.use("uniform"),
    }


class Distributions(Experiment):
    """The visiting distributions (Figures 4 and 5)."""

    def tasks(self) -> Mapping[str, Callable[[], Any]]:
        return {
            name: partial(visiting.size_exceeded, _TAIL_PROBABILITIES)
            for name, visiting in _distributions().items()
        }

    def findings(self, results: Mapping[str, Any]) -> Sequence[str | Table | Figure]:
        rows = [
            [name, *(f"{size:.3g}" for size in visiting.size_exceeded(np.array([0.5, 0.1, 0.01])))]
            for name, visiting in _distributions().items()
        ]
        return [
            Table(
                "The jump size that is exceeded by a given fraction of the jumps.",
                ["distribution", "half", "a tenth", "a hundredth"],
                rows,
            ),
            Figure("The densities, and the tails.", partial(_draw, results), (9.6, 3.8)),
        ]


def _draw(results: Mapping[str, Any], figure: Any) -> None:
    body, tails = figure.subplots(1, 2)
    for name, sizes in results.items():
        middles, density = (
            (np.array(sizes[1:]) + sizes[:-1]) / 2,
            -np.diff(_TAIL_PROBABILITIES) / np.diff(sizes) / 2,
        )
        body.plot(np.append(-middles, middles[::-1]), np.append(density, density[::-1]), label=name)
        tails.loglog(sizes[:-1], _TAIL_PROBABILITIES[:-1])
    body.set(xlim=(-5, 5), ylim=(0, 1.05), xlabel="jump", ylabel="density")
    tails.set(xlim=(0.1, 1e4), xlabel="size", ylabel="share of jumps that are larger")
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
