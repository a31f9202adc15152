"""The time of a step on a model, beside a delta written by hand and a plain jitted cost, with the same kind of move."""

import argparse
from pathlib import Path

from families import by_hand, instances, models

import metanneal as ma
from metanneal_modeling import Model

WORK = [
    ("QAP", "qap", "tai100a", "exchange"),
    ("Assignment", "gap", "d20200", "assign"),
    ("Knapsack", "mkp", "30.500-00", "assign"),
    ("Set cover", "setcover", "scpd1", "assign"),
    ("p-median", "facility", "pmed25", "replace"),
    ("Colouring", "colouring", "DSJC500.1", "assign"),
    ("Roster", "rostering", "Instance7", "assign"),
]


def nanoseconds_a_step(problem, seconds=0.7):
    """Over a whole run with default settings. The best of three, since other work only slows a run."""
    results = [ma.anneal(problem, seconds=seconds, seed=seed) for seed in range(3)]
    assert all(result.compiled for result in results)
    return min(1e9 * result.seconds / result.steps for result in results)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("families", nargs="*")
    options = parser.parse_args()
    print("| Family | Instance | Model, ns | By hand | Plain jitted cost | Model ÷ by hand | Plain ÷ model |")
    print("|---|---|---:|---:|---:|---:|---:|")
    for title, family, name, move in WORK:
        if family in (options.families or [family]):
            arguments, m = instances.read(options.data, family, name), Model()
            getattr(models, family)(m, *arguments)
            derived = ma.Problem(space=m.problem().space, cost=m.problem().cost, moves=[f"modeling.{move}"])
            model, hand, plain = map(nanoseconds_a_step, [derived, *by_hand.problems(family, arguments)])
            figures = f"{model:,.0f} | {hand:,.0f} | {plain:,.0f} | {model / hand:.1f} | {plain / model:.1f}"
            print(f"| {title} | {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
