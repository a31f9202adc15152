"""Both defaults on 10,000 and 100,000 rows of 20 columns, against the Adam MLP. Each fit has a process to itself."""

import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context


def fit(name, rows):
    import numpy as np
    from threadpoolctl import threadpool_limits

    import metanneal as ma

    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows + 20_000, 20))
    in_ball, above = (X[:, :5] ** 2).sum(axis=1) < 4.5, X[:, 5:10].sum(axis=1) > 0
    y = ((in_ball & above) | (X[:, 10] * X[:, 11] > 0.5)) ^ (rng.random(len(X)) < 0.05)
    model = ma.use(name, random_state=0)
    warnings.filterwarnings("ignore", module="sklearn")
    with threadpool_limits(1):
        model.fit(X[:200], y[:200])
        began = time.perf_counter()
        model.fit(X[:rows], y[:rows])
        seconds = time.perf_counter() - began
    return seconds, model.score(X[rows:], y[rows:]), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main():
    print(
        "| Model | 10,000 rows | 100,000 rows | Ratio (target 12) | Peak MB (target 1,000) |\n|---|---:|---:|---:|---:|"
    )
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for name in ("synaptic.network", "constructive.network", "mlp"):
            small, large = (pool.submit(fit, name, rows).result() for rows in (10_000, 100_000))
            cells = [f"{100 * score:.1f}% in {seconds:.2f} s" for seconds, score, _ in (small, large)]
            print(
                f"| {name} | {' | '.join(cells)} | {large[0] / small[0]:.1f} | {large[2]:.0f} |", flush=True
            )


if __name__ == "__main__":
    main()
