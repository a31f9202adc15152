"""The experiments of `metanneal reproduce compact`, on the public tables instead of the bundled ones."""

import argparse
import functools
import warnings
from pathlib import Path

import attrs
import numpy as np
from tables import tables

from metanneal.learning import Table
from metanneal.learning.pages import table_as_text
from metanneal.learning.tasks import run_tasks
from metanneal_compact.experiments.from_scratch import FromScratch
from metanneal_compact.experiments.trained_start import WeightsAgainstTopology, trial

BUDGETS, ROWS = (32, 128), 4500


def public_tables(data):
    found = {}
    for name, X, y in tables(data / "tabular", "classification"):
        rows = np.random.default_rng(0).permutation(len(y))[:ROWS]
        found[name] = X.iloc[rows], y.iloc[rows]
    return found


@attrs.frozen(kw_only=True)
class Trained(WeightsAgainstTopology):
    seeds: range = range(5)
    seconds: float = 0.3

    @property
    def cases(self):
        return [(name, size) for name in public_tables(self.data) for size in BUDGETS]

    def tasks(self):
        return {
            f"{name} {size} {seed}": functools.partial(trial, *table, size, self.seconds, seed)
            for name, table in public_tables(self.data).items()
            for size in BUDGETS
            for seed in self.seeds
        }


@attrs.frozen(kw_only=True)
class Untrained(FromScratch):
    seeds: range = range(3)
    budgets: tuple = (0.32,)

    def tables(self):
        return public_tables(self.data)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[3] / "shared" / "data")
    parser.add_argument("--from-scratch", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    experiment = (Untrained if arguments.from_scratch else Trained)(data=arguments.data)
    for item in experiment.findings(run_tasks(experiment.tasks(), None, 1, "Searching", progress=True)):
        if isinstance(item, Table):
            print(table_as_text(item), end="\n\n")


if __name__ == "__main__":
    main()
