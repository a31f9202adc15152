"""The searches from a start that gradient descent has trained."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

import metanneal as ma
from metanneal.errors import MetannealError
from metanneal.learning import Experiment, Figure, Table, load_dataset, mean_and_std, paired_p_value
from metanneal_compact.costs import PenalisedLoss
from metanneal_compact.moves import SEARCHES, moves_of
from metanneal_compact.spaces import networks

_TABLES, _BUDGETS, _SEEDS, _SECONDS = ("digits", "cancer", "wine", "circles", "monk2"), (32, 128), 10, 0.5
_START = "start"
_COLD = " at T = 0"
_VARIANTS = (_START, *(search + suffix for search in SEARCHES for suffix in ("", _COLD)))
_PAIRS = (
    *((search, _START) for search in SEARCHES),
    ("weights", "topology"),
    ("both", "weights"),
    ("both", "topology"),
    *((search, search + _COLD) for search in SEARCHES),
)


def trial(X: Any, y: Any, max_bytes: int, seconds: float, seed: int) -> dict[str, list[float]]:
    """Run every search from one start. Return each one's test accuracy in percent, cost and steps."""
    from sklearn.model_selection import train_test_split

    X, X_test, y, y_test = train_test_split(X, y, test_size=1 / 3, random_state=seed, stratify=y)
    space = networks(X, y, max_bytes)
    problem = ma.Problem(space=space, start=space.start(np.random.default_rng(seed)), cost=PenalisedLoss())
    settings: dict[str, Any] = {_START: {"steps": 0}}
    for search in SEARCHES:
        settings[search] = {"moves": moves_of(space, search), "adapt": False, "seconds": seconds}
        settings[search + _COLD] = settings[search] | {"schedule": ma.use("constant", temperature=0)}
    runs = ma.study({"table": (problem, X_test, y_test)}, settings, [seed]).runs
    if error := runs.error.max():
        raise MetannealError(error)
    return {run.setting: [100 * run.test_score, run.cost, run.steps] for run in runs.itertuples()}


def _named_trial(table: str, max_bytes: int, seconds: float, seed: int) -> dict[str, list[float]]:
    return trial(*load_dataset(table), max_bytes, seconds, seed)


@attrs.frozen(kw_only=True)
class WeightsAgainstTopology(Experiment):
    """Annealing weights, topology and both, at equal bytes and equal time."""

    @property
    def cases(self) -> list[tuple[str, int]]:
        """Each table with each number of bytes."""
        return [("wine", 24)] if self.quick else [(table, size) for table in _TABLES for size in _BUDGETS]

    @property
    def seeds(self) -> range:
        return range(self.seed, self.seed + (3 if self.quick else _SEEDS))

    @property
    def seconds(self) -> float:
        return 0.02 if self.quick else _SECONDS

    def tasks(self) -> Mapping[str, Callable[[], Any]]:
        return {
            f"{table} {size} {seed}": functools.partial(_named_trial, table, size, self.seconds, seed)
            for table, size in self.cases
            for seed in self.seeds
        }

    def findings(self, results: Mapping[str, Any]) -> Sequence[str | Table | Figure]:
        by_case = [[results[f"{table} {size} {seed}"] for seed in self.seeds] for table, size in self.cases]
        figures = {name: np.array([[run[name] for run in runs] for runs in by_case]) for name in _VARIANTS}
        accuracy = {name: values[..., 0] for name, values in figures.items()}
        cost = {name: 100 * values[..., 1] / figures[_START][..., 1] for name, values in figures.items()}
        labels = [f"{table}, {size} B" for table, size in self.cases]
        summary = [
            [
                name,
                mean_and_std(accuracy[name].mean(0), 1),
                mean_and_std(cost[name].mean(0), 1),
                f"{np.median(values[..., 2]):,.0f}",
            ]
            for name, values in figures.items()
        ]
        shown = (_START, *SEARCHES)
        cases = [
            [label, *(mean_and_std(accuracy[name][at], 1) for name in shown)]
            for at, label in enumerate(labels)
        ]
        tests = [
            [f"{a} minus {b}", *_paired(accuracy[a] - accuracy[b]), *_paired(cost[a] - cost[b])]
            for a, b in _PAIRS
        ]
        return [
            f"Each of {len(self.seeds)} seeds holds out another third of the rows. All searches then share the "
            f"units, the cost, the limit on bytes and the start, and each anneals for {self.seconds:g} s. "
            "The budget is time, so the figures vary a little from one run to the next.",
            Table(
                "Means over the cases, ± their standard deviation over the seeds.",
                ["search", "test accuracy", "cost, % of the start's", "median steps"],
                summary,
            ),
            Table("Test accuracy in each case.", ["case", *shown], cases),
            Table(
                "Paired t-tests over the seeds. They speak of these tables only. A lower cost is better.",
                ["difference", "accuracy", "p", "cost", "p"],
                tests,
            ),
            Figure(
                "The cost that each search reaches. A point is a seed.", functools.partial(_plot_costs, cost)
            ),
        ]


def _paired(differences: np.ndarray) -> tuple[str, str]:
    """The mean of (cases, seeds) differences, and its p-value over the seeds."""
    return f"{differences.mean():+.2f}", f"{paired_p_value(differences.mean(axis=0)):.3f}"


def _plot_costs(costs: Mapping[str, np.ndarray], figure: Any) -> None:
    axes = figure.subplots()
    for number, values in enumerate(costs.values()):
        axes.plot(values.mean(axis=0), np.full(values.shape[1], number), "o", alpha=0.6)
    axes.set_yticks(range(len(costs)), list(costs))
    axes.invert_yaxis()
    axes.set_xlabel("cost, % of the start's")
