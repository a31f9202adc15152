"""Cores, checkpoints, Ctrl-C, time budgets, memory and tempering, on spin glasses."""

import os
import pickle
import resource
import signal
import tempfile
import threading
import time
from pathlib import Path

import networkx as nx
import numpy as np

import metanneal as ma
from metanneal_graphs import max_cut


def spin_glass(side, seed=0):
    lattice, rng = nx.grid_graph([side] * 3, periodic=True), np.random.default_rng(seed)
    nx.set_edge_attributes(lattice, {edge: rng.normal() for edge in lattice.edges}, "weight")
    return max_cut(lattice)


def seconds_of(problem, **options):
    began = time.perf_counter()
    ma.anneal(problem, seed=0, **options)
    return time.perf_counter() - began


def speed_up(problem, steps):
    one, two = (
        [seconds_of(problem, steps=steps, chains=2, n_jobs=jobs) for _ in range(2)] for jobs in (1, 2)
    )
    return min(one) / min(two)


def interruption_delay(problem):
    delays = []
    for chains in (1, 1, 4, 4):
        threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
        began = time.perf_counter()
        try:
            ma.anneal(problem, 10**12, chains=chains, n_jobs=2)
        except KeyboardInterrupt:
            delays.append(time.perf_counter() - began - 0.5)
    return max(delays)


def checkpoint_share(problem, folder):
    """The time spent on checkpoints, taken directly: a difference of two runs would be mostly noise."""
    from metanneal.engine.checkpoint.manager import CheckpointManager

    spent, save_if_due = [], CheckpointManager.save_if_due

    def timed(*arguments, **keywords):
        began = time.perf_counter()
        save_if_due(*arguments, **keywords)
        spent.append(time.perf_counter() - began)

    CheckpointManager.save_if_due = timed
    try:
        return 1 / seconds_of(problem, seconds=32, checkpoint=folder / "cost") * sum(spent)
    finally:
        CheckpointManager.save_if_due = save_if_due


def survives_kills(problem, folder, kills=50):
    """Forked children are killed at random moments, each going on from the last one's checkpoint."""
    options, path = {"steps": 150_000_000, "chains": 2, "seed": 0}, folder / "killed"
    for pause in np.random.default_rng(0).uniform(0, 0.2, kills):
        if not (child := os.fork()):
            ma.anneal(problem, checkpoint=path, checkpoint_seconds=0, **options)
            os._exit(0)
        time.sleep(pause / 2 + 0.05)
        os.kill(child, signal.SIGKILL)
        kills -= not os.WIFSIGNALED(os.waitpid(child, 0)[1])
    runs = ma.anneal(problem, checkpoint=path, **options), ma.anneal(problem, **options)
    first, second = (
        [pickle.dumps((each.state, each.cost, each.trace)) for each in run.chains] for run in runs
    )
    return f"{'the same' if first == second else 'DIFFERENT'} after {kills} kills"


def memory_growth(problem):
    ma.anneal(problem, 10**7)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    ma.anneal(problem, 10**9)
    return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024


def promises():
    problem = spin_glass(10)
    ma.anneal(problem, seconds=0.01)  # Compiles.
    python = ma.Problem(
        start=0.0,
        moves=[lambda x, rng: x + rng.normal()],
        cost=lambda x: sum(abs(x - at) for at in range(200)),
    )
    errors = [
        abs(seconds_of(problem, seconds=limit) - limit) / max(0.05 * limit, 0.02)
        for limit in (0.05, 0.2, 1, 3)
    ]
    print("| Promise | Measured | Target |\n|---|---:|---:|")
    print(f"| Growth in memory over a billion steps | {memory_growth(problem):.1f} MB | flat |")
    with tempfile.TemporaryDirectory() as folder:
        print(
            f"| State, cost and trace against an unbroken run | {survives_kills(problem, Path(folder))} | the same |"
        )
        print(f"| Time spent on checkpoints | {checkpoint_share(problem, Path(folder)):.2%} | under 2% |")
    print(f"| Slowest answer to Ctrl-C | {interruption_delay(problem):.2f} s | 0.5 s |")
    print(f"| Largest miss of a time budget, as a share of 5% or 20 ms | {max(errors):.2f} | under 1 |")
    print(f"| Two cores against one, compiled | {speed_up(problem, 200_000_000):.2f} | 1.7 |")
    print(f"| Two cores against one, Python | {speed_up(python, 250_000):.2f} | 1.7 |\n", flush=True)


def tempering():
    print(
        "| Spins | Sweeps in all | Tempering, 8 rungs | 8 restarts | One long chain |\n|---:|---:|---:|---:|---:|"
    )
    for side, sweeps in ((6, 8000), (6, 80_000), (10, 40_000)):
        gaps = []
        for seed in range(6):
            problem, steps = spin_glass(side, seed), sweeps * side**3
            ways = (
                {"steps": steps // 8, "tempering": True},
                {"steps": steps // 8, "chains": 8},
                {"steps": steps},
            )
            # Metropolis's rule under another name. It keeps each chain to one state, as tempering does.
            rule = ma.use("generalized_metropolis", q=1)
            costs = np.array([ma.anneal(problem, acceptance=rule, seed=seed, **way).cost for way in ways])
            gaps.append(100 * (1 - costs / costs.min()))
        print(
            f"| {side**3:,} | {sweeps:,} |",
            " | ".join(f"{gap:.3f}%" for gap in np.mean(gaps, axis=0)),
            "|",
            flush=True,
        )


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    promises()
    tempering()
