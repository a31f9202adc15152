"""10,000 generated customers for 60 s, beside PyVRP. Each runs in a process of its own, whose peak memory counts."""

import argparse
import resource
import subprocess
import sys
import time

import numpy as np
import scipy.spatial
from families import checking, models
from families.peers import pyvrp_routes

from metanneal_modeling import Model


def instance(customers):
    """Uniform on a square, with the depot in the middle and about 20 customers on a route."""
    rng = np.random.default_rng(0)
    points, demand = rng.uniform(0, 10_000, (customers + 1, 2)), rng.integers(1, 10, customers + 1)
    points[0], demand[0] = 5000, 0
    distance = np.empty((customers + 1,) * 2, np.int64)
    for row, point in zip(distance, points, strict=True):
        row[:] = np.rint(scipy.spatial.distance.cdist([point], points))
    return distance, demand, 100, int(1.05 * demand.sum() / 100) + 3


def our_routes(seconds, *arguments):
    m = Model()
    routes = models.cvrp(m, *arguments)
    return m.solve(seconds=seconds, seed=0)[routes]


SOLVERS = {"metanneal": our_routes, "PyVRP": pyvrp_routes}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--customers", type=int, default=10_000)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--one", choices=SOLVERS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.one:
        print("| Solver | Length | Seconds in all | Peak MB |\n|---|---:|---:|---:|", flush=True)
        for name in SOLVERS:
            subprocess.run([sys.executable, *sys.argv, "--one", name], check=True)
        return
    arguments, began = instance(options.customers), time.perf_counter()
    routes = SOLVERS[options.one](options.seconds, *arguments)
    seconds, length = time.perf_counter() - began, checking.objective_of("cvrp", arguments, routes)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"| {options.one} | {'infeasible' if length is None else f'{length:,}'} | {seconds:.0f} | {megabytes:,.0f} |"
    )


if __name__ == "__main__":
    main()
