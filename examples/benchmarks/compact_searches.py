"""The experiment of `metanneal reproduce compact`, on the public tables instead of the bundled ones."""

import argparse
import warnings
from pathlib import Path

import attrs
import numpy as np
from tables import tables

from metanneal.learning import Table
from metanneal.learning.pages import table_as_text
from metanneal_compact.experiments import WeightsAgainstTopology, trial

BUDGETS, SEEDS, SECONDS, ROWS = (32, 128), 5, 0.3, 4500


@attrs.frozen(kw_only=True)
class OnPublicTables(WeightsAgainstTopology):
    cases: list = attrs.Factory(list)
    seeds: range = range(SEEDS)
    seconds: float = SECONDS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[3] / "shared" / "data")
    warnings.simplefilter("ignore")
    cases, results = [], {}
    for name, X, y in tables(parser.parse_args().data / "tabular", "classification"):
        rows = np.random.default_rng(0).permutation(len(y))[:ROWS]
        for size in BUDGETS:
            cases.append((name, size))
            for seed in range(SEEDS):
                results[f"{name} {size} {seed}"] = trial(X.iloc[rows], y.iloc[rows], size, SECONDS, seed)
    for item in OnPublicTables(cases=cases).findings(results):
        if isinstance(item, Table):
            print(table_as_text(item), end="\n\n")


if __name__ == "__main__":
    main()
