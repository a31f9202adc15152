"""Models with default settings beside other solvers, on one core: the gap to the best known, in percent."""

import argparse
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
from families import checking, instances, models
from families.peers import PEERS
from threadpoolctl import threadpool_limits

from metanneal_modeling import Model


class Group(NamedTuple):
    family: str
    tuned_on: str
    held_out: str
    seconds: float = 10


GROUPS = {
    "qap": Group("qap", "nug30 tai60b tai100a sko100a", "ste36a tai50a tai150b"),
    "assignment": Group("gap", "c20200 d20200 e10100 e20400", "c10100 d10100 d20400 e20200"),
    "knapsack": Group("mkp", "5.100-00 10.250-00 30.500-00", "5.500-00 10.500-00 30.100-00"),
    "set-cover": Group("setcover", "scp41 scpa1 scpd1", "scp51 scpb1 scpc1"),
    "p-median": Group("facility", "pmed10 pmed25 pmed40", "pmed1 pmed15 pmed30"),
    "bin-packing": Group("binpacking", "u120_00 u500_00 HARD0", "u120_01 u500_01 HARD1"),
    "colouring": Group("colouring", "DSJC125.1 DSJC250.5 DSJC500.1", "DSJC250.1 DSJC1000.1"),
    # Our copy of Instance1 has no feasible roster: nurse C may work 3 shifts, and needs the minutes of 7.
    "rosters": Group("rostering", "Instance2 Instance7", "Instance4"),
    "large-rosters": Group("rostering", "Instance12", "Instance10 Instance19", 60),
    "routing": Group("cvrp", "X-n101-k25 X-n303-k21 X-n801-k40", "X-n200-k36 X-n502-k39 X-n1001-k43"),
    "time-windows": Group("vrptw", "C101 RC101 R201", "R101 RC201 C1_2_1"),
    "large-time-windows": Group("vrptw", "R1_10_1", "RC2_10_1"),
    "job-shop": Group("jobshop", "ft10 la40 ta01 ta41", "la21 abz7 ta21 ta51"),
}
WITHOUT_OBJECTIVE = "binpacking", "colouring"


def our_answer(family, seconds, arguments):
    m = Model()
    variable = getattr(models, family)(m, *arguments)
    return m.solve(seconds=seconds, seed=0)[variable]


def gaps_on(data, group, name):
    """Ours, and then each peer's. NaN stands for no feasible answer."""
    family, arguments = group.family, instances.read(data, group.family, name)
    best = instances.best_known(data, family)[name] * (instances.TENTHS if family == "vrptw" else 1)
    answers = [our_answer(family, group.seconds, arguments)]
    answers += [peer(group.seconds, *arguments) for peer in PEERS.get(family, {}).values()]
    for answer in answers:
        value = None if answer is None else checking.objective_of(family, arguments, answer)
        if value is None:
            yield np.nan
        else:
            yield (
                0
                if family in WITHOUT_OBJECTIVE
                else 100 * (value / best - 1) * (-1 if family == "mkp" else 1)
            )


def print_row(title, gaps, family):
    words = "feasible" if family in WITHOUT_OBJECTIVE else "{:.2f}"
    cells = ["infeasible" if np.isnan(gap) else words.format(gap + 0.0) for gap in gaps]
    print(f"| {title} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("groups", nargs="*", help=f"some of: {', '.join(GROUPS)}")
    options = parser.parse_args()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # Eight workers share the one core.
    threadpool_limits(1)
    for title in options.groups or GROUPS:
        group, gaps = GROUPS[title], {}
        solvers = ["metanneal", *PEERS.get(group.family, {})]
        print(f"\n| {title}, {group.seconds:g} s | {' | '.join(solvers)} |\n|---|{'---:|' * len(solvers)}")
        for name in f"{group.tuned_on} {group.held_out}".split():
            gaps[name] = list(gaps_on(options.data, group, name))
            print_row(name, gaps[name], group.family)
        for half, names in (
            ("tuned on", group.tuned_on.split()),
            ("held out", group.held_out.split()),
            ("all", gaps),
        ):
            print_row(f"Mean, {half}", np.mean([gaps[name] for name in names], axis=0), group.family)


if __name__ == "__main__":
    main()
