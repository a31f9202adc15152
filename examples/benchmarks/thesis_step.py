"""One step of the thesis's method on Wine, against the same step in plain NumPy."""

import time

import numpy as np
from sklearn.datasets import load_wine
from threadpoolctl import threadpool_limits

import metanneal as ma

STEPS = 100_000
SEEDS = range(5)
"""Our step stops summing once it is sure to be rejected, so its time depends on the course of the run."""


def numpy_seconds(X, y, visiting, seed):
    """NumPy gets the quicker way to draw too: a table of the same distribution, indexed at random."""
    rng = np.random.default_rng(seed)
    X = (X - X.mean(axis=0)) / np.abs(X - X.mean(axis=0)).max(axis=0)
    goals, sizes = np.eye(3)[y], visiting.size_exceeded((np.arange(2**14) + 0.5) / 2**14)
    jumps = np.concatenate((-sizes, sizes))

    def cost(weights):
        first, second = weights[:280].reshape(14, 20), weights[280:].reshape(21, 3)
        errors = np.tanh(np.tanh(X @ first[1:] + first[0]) @ second[1:] + second[0]) - goals
        return np.vdot(errors, errors)

    weights = rng.uniform(-0.1, 0.1, 343)
    current, began = cost(weights), time.perf_counter()
    for step in range(1, STEPS + 1):
        pull = np.where(np.abs(weights) > 1, weights / 2, 0)
        proposal = weights + 0.01 * (jumps[rng.integers(len(jumps), size=343)] - pull)
        proposed = cost(proposal)
        if proposed - current <= -100 / step * np.log(1 - rng.random()):
            weights, current = proposal, proposed
    return time.perf_counter() - began, current


def our_seconds(model, X, y, seed):
    result = model.set_params(random_state=seed).fit(X, y).result_
    return result.seconds, result.cost


def main():
    X, y = load_wine(return_X_y=True)
    model = ma.use("synaptic.published", steps=STEPS)
    runs = [(our_seconds(model, X, y, seed), numpy_seconds(X, y, model.visiting, seed)) for seed in SEEDS]
    (ours, our_cost), (theirs, their_cost) = np.mean(runs, axis=0)
    print("| | µs a step | Final cost | Times faster | Target |\n|---|---:|---:|---:|---:|")
    print(f"| NumPy | {theirs / STEPS * 1e6:.1f} | {their_cost:.1f} | | |")
    print(f"| metanneal | {ours / STEPS * 1e6:.1f} | {our_cost:.1f} | {theirs / ours:.1f} | 12 |")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
