"""The paper's Table 1, and the other two MONK problems."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from metanneal.errors import InputError, MissingFileError
from metanneal.learning import Experiment, Figure, Table, load_dataset, mean_and_std
from metanneal_constructive.experiments.trials import (
    Split,
    accuracy_columns,
    seeds_of,
    trials,
    unit_columns,
    verdict,
)

_TRAINING_ROWS = {1: 124, 2: 169, 3: 122}
_MONK_3_NOISE = 0.05
_UNIT_COSTS = {"1-1-1": (1, 1, 1), "3-3.5-4": (3, 3.5, 4), "1-inf-inf": (1, math.inf, math.inf)}
_MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "greedy": ("constructive.greedy", {}),
    **{label: ("constructive.published", {"unit_costs": costs}) for label, costs in _UNIT_COSTS.items()},
    "default": ("constructive.network", {}),
    "linear model": ("linear_model", {}),
}
_ON_EVERY_PROBLEM = ("greedy", "1-1-1", "default", "linear model")
_TABLE_1 = {
    "greedy": "6.4 6 8 73.60 78.11 67.89 66.73 68.98 63.67",
    "1-1-1": "11.4 8 15 94.32 96.45 91.12 73.93 77.08 71.76",
    "3-3.5-4": "2.2 1 3 86.75 93.49 62.13 73.20 81.82 63.89",
    "1-inf-inf": "10.4 7 13 94.32 96.45 92.32 75.92 84.72 69.44",
}
_PUBLISHED_GREEDY = ("96.66", "66.73", "94.00")


def monk_split(problem: int, folder: Path | None, seed: int = 0) -> Split:
    """Return the original training rows from `folder`, or without one a random sample of the same size.

    The test set is all 432 possible examples.
    """
    robots, labels = (np.asarray(each) for each in load_dataset(f"monk{problem}"))
    if folder is not None:
        rows = _read(Path(folder), f"monks-{problem}.train")
        return Split(rows[:, 1:], rows[:, 0], robots, labels)
    drawn = np.random.default_rng([seed, problem]).permutation(len(robots))[: _TRAINING_ROWS[problem]]
    is_flipped = np.arange(len(drawn)) < round(_MONK_3_NOISE * len(drawn)) * (problem == 3)
    return Split(robots[drawn], labels[drawn] ^ is_flipped, robots, labels)


def _read(folder: Path, name: str) -> np.ndarray:
    path = next((each for each in (folder / name, folder / "monk" / name) if each.is_file()), None)
    if path is None:
        raise MissingFileError(
            f"There is no {name} in {folder} or its monk folder. "
            "Pass a folder that has it, or pass none to draw the training rows at random."
        )
    try:
        rows = np.loadtxt(path, np.int64, usecols=range(7), ndmin=2, encoding="utf-8-sig")
    except (OSError, ValueError) as error:
        raise InputError(
            f"{path} is not an original MONK file. "
            f"Each line must hold a class and six attributes, separated by spaces: {error}"
        ) from None
    if set(rows[:, 0]) != {0, 1}:
        raise InputError(
            f"{path} is not an original MONK file: its first column must hold the classes 0 and 1."
        )
    return rows


@attrs.frozen(kw_only=True)
class Monk(Experiment):
    """The paper's Table 1: size and accuracy of constructed networks on the MONK problems."""

    def tasks(self) -> Mapping[str, Callable[[], Any]]:
        splits = {problem: monk_split(problem, self.data, self.seed) for problem in _TRAINING_ROWS}
        runs = {f"2 {label}": (*model, splits[2]) for label, model in _MODELS.items()}
        runs |= {
            f"{each} {label}": (*_MODELS[label], splits[each])
            for each in (1, 3)
            for label in _ON_EVERY_PROBLEM
        }
        for label, costs in _UNIT_COSTS.items():
            runs[f"fixed {label}"] = (
                "constructive.published",
                {"unit_costs": costs, "inner_loop": "fixed"},
                splits[2],
            )
        return {key: functools.partial(trials, *run, seeds_of(self)) for key, run in runs.items()}

    def findings(self, results: Mapping[str, Any]) -> Sequence[str | Table | Figure]:
        rows = (
            "The training rows are the original ones."
            if self.data is not None
            else "The training rows were drawn afresh, so they differ from the paper's."
        )
        return [
            f"{rows} Attributes are raw whole numbers. The test set is all 432 robots, training rows "
            f"included. The paper averages 5 runs, and we {len(seeds_of(self))}. Methods are named after the "
            'costs of an HP, an FE and an SE unit; "greedy" is HDE in the paper, and here our reading of it.',
            _table_1(results),
            _claims(
                {
                    label: {key: np.mean(each) for key, each in results[f"2 {label}"].items()}
                    for label in _TABLE_1
                }
            ),
            _inner_loops(results),
            _all_problems(results),
        ]


def _table_1(results: Mapping[str, Any]) -> Table:
    rows = []
    for label in _MODELS:
        ours = results[f"2 {label}"]
        if label in _TABLE_1:
            rows.append([label, "paper", *_TABLE_1[label].split()])
        accuracies = [*accuracy_columns(ours["train"]), *accuracy_columns(ours["test"])]
        rows.append([label, "ours", *unit_columns(ours["units"]), *accuracies])
    header = [
        "method",
        "source",
        "units",
        "min",
        "max",
        "train %",
        "best",
        "worst",
        "test %",
        "best",
        "worst",
    ]
    return Table("MONK-2: hidden units and accuracy", header, rows)


def _claims(means: Mapping[str, Any]) -> Table:
    def compared(claim: str, key: str, higher: str, lower: str, slack: float = 0) -> list[str]:
        first, second = means[higher][key], means[lower][key]
        return [claim, f"{first:.1f} against {second:.1f}", verdict(first + slack > second)]

    rows = [
        compared("Annealing fits the training rows better than greedy search", "train", "1-1-1", "greedy"),
        compared("Annealing generalises better than greedy search", "test", "1-1-1", "greedy"),
        compared("Cheaper units give a larger network", "units", "1-1-1", "3-3.5-4"),
        compared("Costlier units lose under a point of test accuracy", "test", "3-3.5-4", "1-1-1", 1),
        compared("Hyperplanes alone generalise better than all three types", "test", "1-inf-inf", "1-1-1"),
        compared("All three types need more units than hyperplanes alone", "units", "1-1-1", "1-inf-inf"),
    ]
    return Table("The paper's claims, by our means on MONK-2", ["claim", "measured", "verdict"], rows)


def _inner_loops(results: Mapping[str, Any]) -> Table:
    rows = [
        [
            label,
            loop,
            *(mean_and_std(results[f"{key} {label}"][figure], 1) for figure in ("cost", "units", "test")),
            f"{np.mean(results[f'{key} {label}']['steps']):,.0f}",
            f"{np.mean(results[f'{key} {label}']['seconds']):.2f}",
        ]
        for label in _UNIT_COSTS
        for loop, key in (("steady state", "2"), ("fixed plateaus", "fixed"))
    ]
    header = ["method", "inner loop", "cost", "units", "test %", "steps", "seconds"]
    return Table("MONK-2: the inner loop, as mean ± standard deviation", header, rows)


def _all_problems(results: Mapping[str, Any]) -> Table:
    def cell(ours: Mapping[str, Any]) -> str:
        return f"{mean_and_std(ours['test'], 1)} ({np.mean(ours['units']):.1f})"

    rows = [
        [label, *(cell(results[f"{each} {label}"]) for each in _TRAINING_ROWS)] for label in _ON_EVERY_PROBLEM
    ]
    header = ["method", "MONK-1", "MONK-2", "MONK-3"]
    return Table(
        "All three problems: test % (hidden units)", header, [["greedy, paper", *_PUBLISHED_GREEDY], *rows]
    )
