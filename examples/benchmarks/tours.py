"""TSPLIB tours in one second with default settings, beside LKH (through elkai), simanneal and networkx's annealer.

Our second includes reading the file, the neighbour lists and the start. LKH reads the file too. The other peers get
their distances beforehand, and temperatures scaled to the instance. simanneal makes 2-opt moves with deltas.
"""

import argparse
import csv
import random
import resource
import sys
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import metanneal as ma
import metanneal_graphs

NAMES = ("d198", "a280", "lin318", "pcb442", "att532", "gr666", "rat783", "dsj1000", "pr1002")
SECONDS = 1.0


def timed(function, *args):
    began = time.process_time()
    return function(*args), time.process_time() - began


def distances_of(path):
    cities = metanneal_graphs.tsp(path).space.cities
    matrix = cities.metric.legs(*np.divmod(np.arange(len(cities) ** 2), len(cities)))
    return matrix.reshape(len(cities), -1)


def length(matrix, order):
    assert sorted(order) == list(range(len(matrix)))
    return matrix[order, np.roll(order, -1)].sum()


def near_distance(matrix):
    return np.sort(matrix, axis=1)[:, 1:4].mean()


def run_ours(path, seed):
    began = time.perf_counter()
    problem = metanneal_graphs.tsp(path)
    return ma.anneal(problem, seconds=SECONDS - (time.perf_counter() - began), seed=seed).state


def run_lkh(path, seed):
    """Its time limit leaves out its preparation, which a call without trials measures first."""
    from elkai import _elkai

    def solve(limit):
        settings = f"PROBLEM_FILE = :stdin:\nRUNS = 1\nSEED = {seed + 1}\n{limit}\n"
        return np.array(_elkai.solve_problem(settings, path.read_text())) - 1

    preparation = timed(solve, "MAX_TRIALS = 0")[1]
    return timed(solve, f"MAX_TRIALS = 1000000\nTIME_LIMIT = {max(SECONDS - preparation, 0.01)}")


def simanneal_solver(matrix, seed):
    from simanneal import Annealer

    rows, size, near = matrix.tolist(), len(matrix), near_distance(matrix)

    class TwoOpt(Annealer):
        copy_strategy, updates = "slice", 0
        Tmax, Tmin = near, near / 50

        def energy(self):
            return length(matrix, self.state)

        def move(self):
            order, first, end = self.state, random.randrange(size), random.randrange(size)
            first, end = min(first, end), max(first, end)
            if first == end:
                return 0.0
            a, b, c, d = order[first - 1], order[first], order[end - 1], order[end]
            order[first:end] = order[first:end][::-1]
            return rows[a][c] + rows[b][d] - rows[a][b] - rows[c][d]

    def solve(steps):
        random.seed(seed)
        annealer = TwoOpt(list(range(size)))
        annealer.steps = steps
        return annealer.anneal()[0]

    return solve


def networkx_solver(matrix, seed):
    import networkx as nx

    graph = nx.from_numpy_array(matrix + 1)  # A 0 would be no edge.
    start = nx.approximation.greedy_tsp(graph)
    settings = {"temp": near_distance(matrix), "alpha": 0.04, "max_iterations": 99, "seed": seed}

    def solve(steps):
        inner = max(steps // 100, 1)
        return nx.approximation.simulated_annealing_tsp(graph, start, N_inner=inner, **settings)[:-1]

    return solve


PEERS = ((simanneal_solver, 20_000), (networkx_solver, 500))


def given_seconds(solve, seconds, trial_steps):
    """Neither peer takes a time limit, so a short trial finds the steps that fill it."""
    return timed(solve, int(trial_steps * seconds / timed(solve, trial_steps)[1]))


def compare(folder, optima, seeds, with_peers):
    print(
        "| Instance | metanneal: % over | s | LKH: % over | s | simanneal: % over | s | networkx: % over | s |"
    )
    print("|---" * 9 + "|")
    rows = []
    for name in NAMES:
        path = folder / f"{name}.tsp"
        matrix = distances_of(path)
        solvers = [[timed(run_ours, path, seed) for seed in seeds], [run_lkh(path, seed) for seed in seeds]]
        if name in with_peers:
            solvers += [[given_seconds(solver(matrix, seeds[0]), SECONDS, trial)] for solver, trial in PEERS]
        figures = [
            np.mean(
                [(100 * (length(matrix, order) / optima[name] - 1), spent) for order, spent in runs], axis=0
            )
            for runs in solvers
        ]
        print_row(name, figures)
        rows.append(figures[:2])
    print_row("Mean (target: at most 0.2%)", np.mean(rows, axis=0))


def print_row(name, figures):
    cells = [f"{excess:.2f} | {seconds:.1f} |" for excess, seconds in figures]
    print(f"| {name} |", *cells, *["| |"] * (4 - len(cells)), flush=True)


def large(folder, optima, seed):
    began = time.perf_counter()
    problem = metanneal_graphs.tsp(folder / "usa13509.tsp")
    result = ma.anneal(problem, seconds=59.8 - (time.perf_counter() - began), seed=seed)
    seconds = time.perf_counter() - began
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    excess = 100 * (result.cost / optima["usa13509"] - 1)
    print("| Instance | s (of 60) | Steps | % over (target: 4) | Peak memory, MB (target: under 1,000) |")
    print(
        "|---" * 5 + f"|\n| usa13509 | {seconds:.1f} | {result.steps:,} | {excess:.2f} | {peak / 1e6:.0f} |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[3] / "shared" / "data")
    parser.add_argument("--large", action="store_true", help="run only usa13509 for 60 s, with peak memory")
    parser.add_argument("--peers-on", nargs="*", choices=NAMES, default=["d198", "pcb442", "pr1002"])
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    folder = options.data / "tsplib"
    rows = csv.DictReader((folder / "optima.csv").read_text().splitlines())
    optima = {row["name"]: int(row["optimum"]) for row in rows}
    for name in ("berlin52", "pr1002"):  # Compiles, with distances in a table and without.
        ma.anneal(metanneal_graphs.tsp(folder / f"{name}.tsp"), seconds=0.01)
    if options.large:
        large(folder, optima, options.seed)
    else:
        compare(folder, optima, range(options.seed, options.seed + 5), options.peers_on)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
