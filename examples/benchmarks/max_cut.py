"""Max-cut on the Gset graphs, with default settings, beside dwave-samplers at 10,000 sweeps.

Our times include building the problem from a sparse matrix, once for each run. The peer's model is built
beforehand, and one call makes all its runs. Times are this process's CPU time.
"""

import argparse
import csv
import time
from pathlib import Path

import dimod
import numpy as np
import scipy.sparse
import scipy.stats
from dwave.samplers import SimulatedAnnealingSampler
from threadpoolctl import threadpool_limits

import metanneal as ma
import metanneal_graphs

PEER_SWEEPS = 10_000
SWEEPS = np.geomspace(32, 4096, 15).astype(int)


def read_matrix(path, size):
    tails, heads, weights = np.loadtxt(path, skiprows=1, dtype=int).T
    return scipy.sparse.coo_array((weights.astype(float), (tails - 1, heads - 1)), shape=(size, size))


def mean_cut(matrix, states):
    return np.mean([matrix.data[state[matrix.row] != state[matrix.col]].sum() for state in states])


def run_peer(matrix, runs):
    size = matrix.shape[0]
    model = dimod.BQM.from_numpy_vectors(np.zeros(size), (matrix.row, matrix.col, matrix.data), 0, "SPIN")
    began = time.process_time()
    samples = SimulatedAnnealingSampler().sample(model, num_reads=runs, num_sweeps=PEER_SWEEPS, seed=1)
    seconds = (time.process_time() - began) / runs
    return mean_cut(matrix, samples.record.sample[:, np.argsort(list(samples.variables))]), seconds


def run_ours(matrix, runs, steps=None):
    began = time.process_time()
    states = [ma.anneal(metanneal_graphs.max_cut(matrix), steps, seed=seed).state for seed in range(runs)]
    seconds = (time.process_time() - began) / runs
    return mean_cut(matrix, states), seconds


def seconds_to_equal(matrix, runs, goal):
    """The time of the least budget that reaches `goal`, as does the next one, so that luck counts for little."""
    reached = None
    for sweeps in SWEEPS:
        cut, seconds = run_ours(matrix, runs, sweeps * matrix.shape[0])
        if cut >= goal and reached:
            break
        reached = seconds if cut >= goal else None
    return reached or np.inf


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[3] / "shared" / "data")
    parser.add_argument("--runs", type=int, help="for each graph; by default 8 to 32, more for small ones")
    options = parser.parse_args()
    folder = options.data / "gset"
    print(
        "| Graph | Best known | dwave-samplers | s | metanneal | s | s to an equal cut | Times sooner (target: 15) |"
    )
    print("|---" * 8 + "|")
    ratios = []
    for row in csv.DictReader((folder / "best_known.csv").read_text().splitlines()):
        size = int(row["nodes"])
        # With fewer runs, the noise of a mean exceeds the gap between the two.
        matrix, runs = (
            read_matrix(folder / row["name"], size),
            options.runs or min(max(64_000 // size, 8), 32),
        )
        run_ours(matrix, 1, steps=100 * size)
        peer_cut, peer_seconds = run_peer(matrix, runs)
        cut, seconds = run_ours(matrix, runs)
        least = seconds_to_equal(matrix, runs, peer_cut)
        ratios.append(peer_seconds / least)
        print(
            f"| {row['name']} | {row['best_cut']} | {peer_cut:.1f} | {peer_seconds:.3f} "
            f"| {cut:.1f} | {seconds:.3f} | {least:.4f} | {ratios[-1]:.0f} |",
            flush=True,
        )
    print(f"| Geometric mean (target: 30) {'| ' * 7}{scipy.stats.gmean(ratios):.0f} |")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
