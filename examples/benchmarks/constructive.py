"""The constructive plugin: MONK and the circles, the price of a move, and what temperature adds.

Times are this process's CPU time, on one thread and after compilation.
"""

import argparse
import functools
import time
from pathlib import Path

import numpy as np
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

import metanneal as ma
from metanneal.learning import load_dataset
from metanneal_constructive import ConstructiveAnnealingClassifier as Classifier

SEEDS = range(10)


def print_table(title, header, rows):
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(row), "|", flush=True)


def timed(function, *args, **settings):
    began = time.process_time()
    return function(*args, **settings), time.process_time() - began


def small_problems(data):
    """Each as training rows, test rows, and their labels."""
    problems = {}
    for number in (1, 2, 3):
        paths = (data / "monk" / f"monks-{number}.{part}" for part in ("train", "test"))
        train, test = (np.loadtxt(path, usecols=range(7)) for path in paths)
        problems[f"MONK-{number}"] = train[:, 1:], test[:, 1:], train[:, 0], test[:, 0]
    points, labels = load_dataset("circles")
    return {**problems, "circles": (points, points, labels, labels)}


def over_seeds(build, split):
    """For each seed the test accuracy, units, parameters, final cost and seconds."""
    X, X_test, y, y_test = split
    fits = [timed(build(random_state=seed).fit, X, y) for seed in SEEDS]
    return np.array(
        [
            (
                100 * fit.score(X_test, y_test),
                fit.n_hidden_units_,
                fit.n_parameters_,
                fit.result_.cost,
                seconds,
            )
            for fit, seconds in fits
        ]
    )


def rule(rows, seed):
    """20 Gaussian columns: a ball cut by a plane, or a large product. 5% of the labels are wrong."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 20))
    in_ball = ((X[:, :3] ** 2).sum(axis=1) < 2.5) & (X[:, 3] + X[:, 4] > -0.5)
    return X, (in_ball | (X[:, 5] * X[:, 6] > 0.8)) ^ (rng.random(rows) < 0.05)


def show_small(problems):
    rows = []
    for (name, split), target in zip(problems.items(), (99, 99, 97, 100), strict=True):
        found = over_seeds(Classifier, split)
        accuracy, units, parameters, _, seconds = found.mean(axis=0)
        measured = f"{accuracy:.1f} ({found[:, 0].min():.1f})"
        rows.append(
            [name, measured, f"≥ {target}", f"{units:.1f}", "≤ 3", f"{parameters:.0f}", f"{seconds:.3f}"]
        )
    header = ["Problem", "Test % (worst)", "Target", "Units", "Target", "Parameters", "Seconds"]
    print_table(f"The default, mean of {len(SEEDS)} seeds", header, rows)


def fresh_errors(outputs, signs):
    """By the normal equations, which is NumPy's quickest way, and then the best threshold."""
    scores = outputs @ np.linalg.solve(
        outputs.T @ outputs + 1e-3 * np.eye(outputs.shape[1]), outputs.T @ signs
    )
    return (signs < 0).sum() + min(np.cumsum(signs[np.argsort(scores)]).min(), 0)


def show_moves(units=10):
    rows = []
    for count in (1000, 10_000, 100_000):
        X, y = rule(count, 0)
        pool = ma.use("constructive.pool", types="hp", max_dipoles=100)
        space = ma.use("constructive.hidden_layer", X=X, y=y, pool=pool, max_units=units)
        problem = ma.Problem(space=space, moves=["constructive.swap"], cost="constructive.errors_and_units")
        start, steps = space.candidates.units[:units], 100_000_000 // count
        ma.anneal(problem, 1, start=start)
        result, seconds = timed(ma.anneal, problem, steps, start=start, seed=0)
        outputs = np.insert(space.network(result.state).layers[0].forward(space.data.inputs), 0, 1, axis=1)
        signs = 2.0 * space.data.targets - 1
        fresh = np.median([timed(fresh_errors, outputs, signs)[1] for _ in range(21)])
        rows.append(
            [
                f"{count:,}",
                f"{1e6 * seconds / steps:.1f}",
                f"{1e6 * fresh:.0f}",
                f"{fresh * steps / seconds:.0f}",
            ]
        )
    header = ["Rows", "Bit-packed swap, µs", "Fresh least squares, µs", "Times faster (target: far)"]
    print_table(f"One move among {units} units", header, rows)


def show_temperature(problems, data):
    tables = {
        name: np.loadtxt(data / "tabular" / f"{name}.csv", str, delimiter=",")
        for name in ("ionosphere", "glass")
    }
    splits = {name: problems[name] for name in ("MONK-1", "MONK-2", "circles")}
    for name, table in tables.items():
        labels = table[:, -1]
        splits[name] = train_test_split(table[:, :-1].astype(float), labels, random_state=0, stratify=labels)
    builds = {"default": Classifier, "published": functools.partial(Classifier.published, inner_loop="fixed")}
    rows = []
    for label, build in builds.items():
        for name, split in splits.items():
            cells = []
            for schedule in ("auto", ma.use("constant", temperature=0)):
                found = over_seeds(functools.partial(build, schedule=schedule), split)
                cells += [f"{each.mean():.1f} ± {each.std(ddof=1):.1f}" for each in found.T[[3, 0]]]
            rows.append([label, name, *cells])
    header = ["Model", "Problem", "Cost, annealed", "Test %", "Cost at T = 0", "Test %"]
    print_table(f"What temperature adds, over {len(SEEDS)} seeds of equal steps", header, rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[3] / "shared" / "data")
    data = parser.parse_args().data
    problems = small_problems(data)
    with threadpool_limits(1):
        Classifier().fit(*load_dataset("circles"))
        show_small(problems)
        show_moves()
        show_temperature(problems, data)


if __name__ == "__main__":
    main()
