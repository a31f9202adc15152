"""How long a model takes to get ready: compiling, a cached start, a Python loop, and millions of terms.

Each figure comes from a new process, and all share one cache that starts empty.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import scipy.sparse
from families import instances, models

from metanneal_modeling import Model


def assignment(m, data, jobs):
    cost, use = np.random.default_rng(jobs).integers(1, 100, (2, jobs // 10, jobs))
    models.gap(m, cost, use, np.full(jobs // 10, 400))


def packing(m, data, items):
    rng = np.random.default_rng(0)
    models.mkp(m, rng.integers(1, 100, items), rng.integers(1, 100, (5, items)), np.full(5, 12 * items))


def colouring_array(m, data, size):
    models.colouring(m, *instances.read(data, "colouring", "DSJC500.1"))


def colouring_loop(m, data, size):
    edges, colours = instances.read(data, "colouring", "DSJC500.1")
    colour = m.choices(edges.max() + 1, colours)
    for one, other in edges:
        m.require(colour[one] != colour[other])


def sparse_cover(m, data, terms):
    rng, rows, columns = np.random.default_rng(0), terms // 20, terms // 10
    places = np.repeat(np.arange(rows), 20), rng.integers(columns, size=terms)
    covers = scipy.sparse.csr_array((np.ones(terms, int), places), (rows, columns))
    models.setcover(m, rng.integers(1, 100, columns), covers)


RUNS = [
    ("The first model of all, an assignment", "assignment", 100),
    ("The same with other data of another size", "assignment", 300),
    ("Another model, a knapsack", "packing", 200),
    ("Colouring with one array of conditions", "colouring_array", 0),
    ("Colouring with 12,458 calls of `require`", "colouring_loop", 0),
    ("A small sparse set cover", "sparse_cover", 1000),
    ("The same with a million terms", "sparse_cover", 10**6),
    ("The same with ten million", "sparse_cover", 10**7),
]


def measure(data, name, size):
    began, m = time.perf_counter(), Model()
    globals()[name](m, data, int(size))
    m.solve(steps=100, seed=0)
    ready = time.perf_counter() - began
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    result = m.solve(steps=1_000_000, seed=0, exact=False).result
    print(f"{ready:.1f} | {megabytes:,.0f} | {1e9 * result.seconds / result.steps:,.0f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--one", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one:
        return measure(options.data, *options.one)
    print("| Model | Seconds until ready | Peak MB | ns a step |\n|---|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as cache:
        for title, name, size in RUNS:
            print(f"| {title} | ", end="", flush=True)
            command = [sys.executable, __file__, "--data", options.data, "--one", name, str(size)]
            subprocess.run(command, env={**os.environ, "NUMBA_CACHE_DIR": cache}, check=True)


if __name__ == "__main__":
    main()
