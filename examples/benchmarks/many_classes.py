"""The synaptic default on 3,000 rows of 20 columns, as the classes grow, against the L-BFGS MLP."""

import time
import warnings

import numpy as np
from threadpoolctl import threadpool_limits

import metanneal as ma

ROWS = 3000


def table(classes):
    """Two overlapping Gaussian clusters for each class, standardised."""
    rng = np.random.default_rng(classes)
    clusters = rng.integers(0, 2 * classes, 2 * ROWS)
    X = rng.normal(size=(2 * classes, 20))[clusters] + rng.normal(size=(2 * ROWS, 20))
    return (X - X.mean(axis=0)) / X.std(axis=0), clusters // 2


def measured(model, X, y):
    began = time.perf_counter()
    model.fit(X[:ROWS], y[:ROWS])
    seconds = time.perf_counter() - began
    return f"{100 * model.score(X[ROWS:], y[ROWS:]):.1f}% in {seconds:.2f} s"


def main():
    print("| Classes | synaptic | µs a step | with `margin` | MLP, L-BFGS |\n|---:|---:|---:|---:|---:|")
    warnings.filterwarnings("ignore", module="sklearn")
    with threadpool_limits(1):
        ma.use("synaptic.network", steps=10).fit(*table(3))
        for classes in (3, 10, 30, 100):
            X, y = table(classes)
            ours, hinged = (
                ma.use("synaptic.network", cost=each, random_state=0) for each in ("auto", "margin")
            )
            peer = ma.use("mlp", solver="lbfgs", alpha=1, max_iter=200, random_state=0)
            cells = [measured(model, X, y) for model in (ours, hinged, peer)]
            cells.insert(1, f"{1e6 * ours.result_.seconds / ours.result_.steps:.1f}")
            print(f"| {classes} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
