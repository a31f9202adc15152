"""CPMpy models under metanneal and under CP-SAT, on one core. CPMpy's own evaluation checks our answers.

python cpmpy_solver.py [--seconds 5] [--workers 1 8] [--data DATA] [MODEL ... | translation | ta01]
"""

import argparse
import os
import time
from pathlib import Path

import cpmpy as cp
import cpmpy_models
import numpy as np
from cpmpy.transformations.normalize import toplevel_list
from families import instances

from metanneal_cpmpy import Solver


def ours(model, seconds):
    Solver(model).solve(steps=10)  # Compiles.
    solver = Solver(model)
    if not solver.solve(time_limit=seconds, seed=0):
        return None
    assert all(each.value() for each in toplevel_list(model.constraints))
    assert all(each.lb <= each.value() <= each.ub for each in solver.user_vars)
    assert model.objective_.value() == solver.objective_value()
    return solver.objective_value()


def cp_sat(model, seconds, workers):
    solver = cp.SolverLookup.get("ortools", model)
    if not solver.solve(time_limit=seconds, num_search_workers=workers):
        return None, ""
    return solver.objective_value(), ", proved" * (solver.status().exitstatus.name == "OPTIMAL")


def translation(count=100_000):
    rng, x, b = np.random.default_rng(0), cp.intvar(0, 50, 5000, name="x"), cp.boolvar(5000, name="b")
    forms = [
        lambda i, j, k: x[i] != x[j],
        lambda i, j, k: x[i] + x[j] <= x[k] + 40,
        lambda i, j, k: b[i] | ~b[j] | b[k],
        lambda i, j, k: b[i].implies(x[j] - x[k] >= -30),
    ]
    model = cp.Model(
        [forms[at % 4](*rng.choice(5000, 3, replace=False)) for at in range(count)], minimize=cp.sum(x)
    )
    for name, translate in (
        ("metanneal", lambda: Solver(model).native_model.problem()),
        ("OR-Tools", lambda: cp.SolverLookup.get("ortools", model)),
    ):
        began = time.process_time()
        translate()
        print(f"{count:,} constraints to {name}: {time.process_time() - began:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "models", nargs="*", default=[each.__name__ for each in cpmpy_models.TUNED_ON + cpmpy_models.HELD_OUT]
    )
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--workers", type=int, nargs="*", default=[1, 8])
    parser.add_argument("--data", type=Path)
    options = parser.parse_args()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    for name in options.models:
        if name == "translation":
            translation()
            continue
        if name == "ta01":
            model = cpmpy_models.shop_model(*instances.read(options.data, "jobshop", name)[::-1])
        else:
            model = getattr(cpmpy_models, name)(np.random.default_rng(0))
        cells = [
            (ours(model, options.seconds), ""),
            *(cp_sat(model, options.seconds, each) for each in options.workers),
        ]
        figures = ["none" if value is None else f"{value:,}{remark}" for value, remark in cells]
        heading = [name.replace("_", " ").capitalize(), "least" if model.objective_is_min else "most"]
        print("|", " | ".join(heading + figures), "|", flush=True)
