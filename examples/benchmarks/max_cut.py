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
from dwave.samplers import SimulatedAnnealingSampler
from threadpoolctl import threadpool_limits

import metanneal as ma
import metanneal_graphs

PEER_SWEEPS = 10_000
SHORTER_SWEEPS = (4000, 3000, 2000, 1000)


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


def seconds_to_equal(matrix, runs, goal, default):
    """Shorten the budget until the mean cut first falls below `goal`. None if the default one does."""
    cut, seconds = default
    if cut < goal:
        return None
    for sweeps in SHORTER_SWEEPS:
        cut, shorter = run_ours(matrix, runs, sweeps * matrix.shape[0])
        if cut < goal:
            break
        seconds = shorter
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[3] / "shared" / "data")
    parser.add_argument("--runs", type=int, help="for each graph; by default 8 to 32, more for small ones")
    options = parser.parse_args()
    folder = options.data / "gset"
    print(
        "| Graph | Best known | Runs | dwave-samplers: mean cut | s | metanneal: mean cut | s "
        "| Speed-up | Target: as good a cut, 2 times | Speed-up to an equal cut (aim: 4) |"
    )
    print("|---" * 10 + "|")
    for row in csv.DictReader((folder / "best_known.csv").read_text().splitlines()):
        size = int(row["nodes"])
        # With fewer runs, the noise of a mean exceeds the gap between the two.
        matrix, runs = (
            read_matrix(folder / row["name"], size),
            options.runs or min(max(64_000 // size, 8), 32),
        )
        run_ours(matrix, 1, steps=1000)
        peer_cut, peer_seconds = run_peer(matrix, runs)
        cut, seconds = run_ours(matrix, runs)
        least = seconds_to_equal(matrix, runs, peer_cut, (cut, seconds))
        is_met = cut >= peer_cut and 2 * seconds <= peer_seconds
        print(
            f"| {row['name']} | {row['best_cut']} | {runs} | {peer_cut:.1f} | {peer_seconds:.3f} "
            f"| {cut:.1f} | {seconds:.3f} | {peer_seconds / seconds:.1f} | {'met' if is_met else 'MISSED'} "
            f"| {f'{peer_seconds / least:.1f}' if least else '-'} |",
            flush=True,
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
