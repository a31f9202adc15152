"""The searches from random weights, on ReLU units and on threshold units, which have no gradient."""

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

import metanneal as ma
from metanneal.errors import MetannealError
from metanneal.learning import Experiment, Figure, Table, load_dataset, mean_and_std, paired_p_value
from metanneal_compact.costs import PenalisedLoss
from metanneal_compact.moves import moves_of
from metanneal_compact.spaces import networks
from metanneal_compact.start import untrained_state
from metanneal_constructive.extending import weights_of

_TABLES = ("monk1", "monk2", "monk3", "circles", "parity", "wine", "cancer", "digits")
_SECONDS, _RESTARTS = (0.02, 0.08, 0.32), 4
_THRESHOLD_UNITS, _BYTES, _RIDGE = 8, 128, 0.1
_SEARCHES, _COLD = ("weights", "topology"), " at T = 0"
_ARMS = tuple(search + suffix for search in _SEARCHES for suffix in ("", _COLD))
_PAIRS = (_SEARCHES, *((search, search + _COLD) for search in _SEARCHES))
_Searches = tuple[list[ma.Problem], dict[str, Any]]
"""A problem for each start, and each search's moves."""


def _threshold_units(X: Any, y: Any, rng: np.random.Generator) -> _Searches:
    pool, cost = (
        ma.use("constructive.pool", types="hp"),
        ma.use("constructive.errors_and_units", unit_costs=(0, 0, 0)),
    )
    options = {"pool": pool, "output": "constructive.pocket", "max_units": _THRESHOLD_UNITS}
    space = ma.use("constructive.hidden_layer", X=X, y=y, **options)
    starts = space.pool_units[rng.integers(len(space.pool_units), size=(_RESTARTS, _THRESHOLD_UNITS))]
    for weights in map(weights_of, itertools.chain(*starts)):
        weights[:] = rng.normal(size=len(weights))
    topology = [f"constructive.{name}" for name in ("activate", "deactivate", "swap")]
    problems = [ma.Problem(space=space, start=each, cost=cost) for each in starts]
    return problems, {"weights": ["constructive.weight"], "topology": topology}


def _relu_units(X: Any, y: Any, rng: np.random.Generator) -> _Searches:
    space = networks(X, y, _BYTES, ridge=_RIDGE)
    starts = [untrained_state(space.data, rng) for _ in range(_RESTARTS)]
    problems = [ma.Problem(space=space, start=each, cost=PenalisedLoss()) for each in starts]
    return problems, {search: moves_of(space, search) for search in _SEARCHES}


_UNITS = {"threshold": _threshold_units, "ReLU": _relu_units}


def _table(name: str) -> tuple[Any, Any]:
    if name != "parity":
        return load_dataset(name)
    bits = np.array(list(itertools.product((0, 1), repeat=8)))
    return bits, bits.sum(axis=1) % 2


def _trial(X: Any, y: Any, units: str, budgets: Sequence[float], seed: int) -> dict[str, list[float]]:
    """For each arm, the test accuracy in percent after each budget."""
    from sklearn.model_selection import train_test_split

    X, X_test, y, y_test = train_test_split(X, y, test_size=1 / 3, random_state=seed, stratify=y)
    problems, moves = _UNITS[units](X, y, np.random.default_rng(seed))

    def accuracy(starts: int, seconds: float, **setting: Any) -> float:
        cases = {at: (each, X_test, y_test) for at, each in enumerate(problems[:starts])}
        runs = ma.study(cases, {"": {"adapt": False, **setting}}, [seed], seconds=seconds / starts).runs
        if error := runs.error.max():
            raise MetannealError(error)
        return float(100 * runs.test_score[runs.cost.idxmin()])

    found, cold = {}, ma.use("constant", temperature=0)
    for search, own in moves.items():
        found[search] = [accuracy(1, each, moves=own) for each in budgets]
        found[search + _COLD] = [accuracy(_RESTARTS, each, moves=own, schedule=cold) for each in budgets]
    return found


@attrs.frozen(kw_only=True)
class FromScratch(Experiment):
    """Annealing weights or topology from random weights, with and without a temperature."""

    @property
    def seeds(self) -> range:
        return range(self.seed, self.seed + (2 if self.quick else 5))

    @property
    def budgets(self) -> Sequence[float]:
        return (0.004, 0.016) if self.quick else _SECONDS

    def tables(self) -> Mapping[str, tuple[Any, Any]]:
        return {name: _table(name) for name in (("circles",) if self.quick else _TABLES)}

    def tasks(self) -> Mapping[str, Callable[[], Any]]:
        return {
            f"{units}: {seed}: {name}": functools.partial(_trial, *table, units, self.budgets, seed)
            for name, table in self.tables().items()
            for units in _UNITS
            for seed in self.seeds
        }

    def findings(self, results: Mapping[str, Any]) -> Sequence[str | Table | Figure]:
        names = list(dict.fromkeys(key.split(": ", 2)[2] for key in results))
        # Each is (tables, seeds, budgets).
        scores = {
            (units, arm): np.array(
                [[results[f"{units}: {seed}: {name}"][arm] for seed in self.seeds] for name in names]
            )
            for units in _UNITS
            for arm in _ARMS
        }
        found: list[str | Table | Figure] = [
            f"Each of {len(self.seeds)} seeds holds out another third of the rows, and draws other random weights. "
            f"The searches share the start, the cost, the time and the size: {_THRESHOLD_UNITS} threshold units, or "
            f"ReLU units in {_BYTES} bytes. At T = 0 the time is split over {_RESTARTS} starts, and the lowest cost "
            "wins. On ReLU units the structure moves fit new weights and the outputs by gradients."
        ]
        tests = []
        for units in _UNITS:
            last = {arm: scores[units, arm][..., -1] for arm in _ARMS}
            rows = [
                [name, *(mean_and_std(last[arm][at], 1) for arm in _ARMS)] for at, name in enumerate(names)
            ]
            rows.append(["mean", *(mean_and_std(last[arm].mean(axis=0), 1) for arm in _ARMS)])
            found.append(
                Table(
                    f"Test accuracy of {units} units after {self.budgets[-1]:g} s.", ["table", *_ARMS], rows
                )
            )
            for first, second in _PAIRS:
                gaps = (last[first] - last[second]).mean(axis=0)
                tests.append(
                    [f"{units}: {first} minus {second}", f"{gaps.mean():+.2f}", f"{paired_p_value(gaps):.3f}"]
                )
        return [
            *found,
            Table(
                "Paired t-tests over the seeds. They speak of these tables only.",
                ["difference", "accuracy", "p"],
                tests,
            ),
            Figure(
                "Mean test accuracy against the time.",
                functools.partial(_plot, self.budgets, scores),
                (8, 3.2),
            ),
        ]


def _plot(budgets: Sequence[float], scores: Mapping[tuple[str, str], np.ndarray], figure: Any) -> None:
    for axes, units in zip(figure.subplots(1, 2, sharey=True), _UNITS, strict=True):
        for at, arm in enumerate(_ARMS):
            axes.plot(budgets, scores[units, arm].mean(axis=(0, 1)), f"C{at // 2}o{'-:'[at % 2]}", label=arm)
        axes.set(xscale="log", xlabel="seconds", ylabel="test accuracy, %", title=f"{units} units")
        axes.set_xticks(budgets, map(str, budgets))
        axes.minorticks_off()
    axes.legend(frameon=False)
