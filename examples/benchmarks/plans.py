"""Priorities, replanning, conflicts and labels, each against the same model without them. It makes its own data.

python plans.py [--seed 0] [priorities] [replanning] [conflicts] [labels]
"""

import argparse
import json
import time

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial.distance import cdist

from metanneal_modeling import Model

SECONDS = 3


def routes_model(m, rng):
    """Lateness, distance and the longest route."""
    points, due = rng.integers(0, 1000, (101, 2)), rng.integers(1000, 3000, 101)
    distance, routes = cdist(points, points).astype(int), m.lists(range(1, 101), 12)
    due[1:4] = 50
    m.require(routes.sum(rng.integers(1, 10, 101)) <= 60)
    start, length = routes.times(distance, 0, service=100).start, routes.length(distance, depot=0)
    return [np.maximum(start[1:] - due[1:], 0).sum(), length.sum(), length.max()]


def roster_model(m, rng):
    """Missing cover, refused wishes and uneven nights."""
    shift = m.choices((16, 28), 4)
    has, works = shift[..., None] == np.arange(4), shift > 0
    m.require(works.sum(axis=1) <= 18)
    m.require(sliding_window_view(works, 6, axis=1).sum(axis=-1) <= 5)
    m.require((shift[:, 1:] == 0) | (shift[:, 1:] >= shift[:, :-1]))
    missing = np.maximum(rng.integers(2, 6, (28, 3)) - has.sum(axis=0)[:, 1:], 0)
    return [
        missing.sum(),
        (rng.integers(0, 9, (16, 28, 4)) * has).sum(),
        (has[..., 3].sum(axis=1) ** 2).sum(),
    ]


def schedule_model(m, rng):
    """The makespan, the machines' energy and the sum of the jobs' ends."""
    steps, (time_on, energy) = np.arange(60).reshape(12, 5), rng.integers(1, 20, (2, 60, 6))
    machine, each = (
        m.choices(60, 6, allowed=rng.permuted(np.tile(np.arange(6) < 3, (60, 1)), axis=1)),
        steps.ravel(),
    )
    pairs = np.column_stack([steps[:, :-1].ravel(), steps[:, 1:].ravel()])
    end = m.schedule(m.constant(time_on)[each, machine], pairs, machine).end
    return [end.max(), m.constant(energy)[each, machine].sum(), end[steps[:, -1]].sum()]


def solved(build, count, weights, seed):
    """The first `count` objectives' values, with them in order if there are no weights."""
    m = Model()
    objectives = build(m, np.random.default_rng(seed))[:count]
    if weights:
        m.minimize(sum(weight * each for weight, each in zip(weights, objectives, strict=True)))
    else:
        m.minimize(objectives[0], then=objectives[1:])
    m.solve(3000, seed=0)  # Compiles.
    solution = m.solve(seconds=SECONDS, seed=seed)
    return tuple(int(solution[each]) if solution.feasible else np.inf for each in objectives)


def priorities(seed):
    print(
        f"Each run has {SECONDS} s. Target: the first as good as alone, later ones within 2% of a weighted sum."
    )
    for build in (routes_model, roster_model, schedule_model):
        print(f"{build.__name__}: the first alone {solved(build, 1, None, seed)[0]}")
        for count in (2, 3):
            found = solved(build, count, None, seed)
            sums = [
                solved(build, count, [base**k for k in range(count)][::-1], seed) for base in (3, 30, 1000)
            ]
            gaps = []
            for k in range(1, count):
                keeping = [each[k] for each in sums if all(np.less_equal(each[:k], found[:k]))]
                gaps.append(
                    f"{found[k] / min(keeping) - 1:+.1%}" if keeping else "no sum keeps the earlier ones"
                )
            print(f"  in order {found}; weighted sums {sums}; {', '.join(gaps)}", flush=True)


def replanning(seed):
    print(
        "1,000 stops, 2% new and 2% cancelled. Target: 1 s from the old plan is as good as 10 s from nothing."
    )
    rng = np.random.default_rng(seed)
    places = pd.Index(["depot", *(f"order {each}" for each in range(1020))])
    points = rng.integers(0, 1000, (1021, 2))
    distance = pd.DataFrame(cdist(points, points).round().astype(int), places, places)
    demand, opens = (pd.Series(rng.integers(*each, 1020), places[1:]) for each in ((1, 10), (1000, 8000)))

    def model(orders, has_windows):
        m = Model()
        routes = m.lists(orders, 80, name="routes")
        m.require(routes.sum(demand) <= 100)
        if has_windows:
            routes.times(distance, "depot", service=100, earliest=opens, latest=opens + 2000)
        m.minimize(routes.length(distance, depot="depot").sum())
        return m

    for has_windows in (False, True):
        model(places[21:], has_windows).solve(100, seed=0)  # Compiles.
        old = json.dumps(model(places[1:1001], has_windows).solve(seconds=10, seed=seed).to_dict())
        m = model(places[21:], has_windows)
        afresh, began = m.solve(seconds=10, seed=seed), time.perf_counter()
        again = m.solve(seconds=1, seed=seed, start=json.loads(old))
        print(
            f"  {'windows' if has_windows else 'capacities'}: {again.objective} in {time.perf_counter() - began:.2f} s"
            f" against {afresh.objective}, {again.objective / afresh.objective - 1:+.2%};"
            f" feasible: {again.feasible} and {afresh.feasible}",
            flush=True,
        )


def rules_with_a_conflict(m, rng, number):
    """Rules that a hidden plan meets, and two or three that no plan meets together. The kinds take turns."""
    if number % 2:
        x, hidden = m.choices((10, 14), 3), rng.integers(0, 3, (10, 14))
        has, had = ((each == np.arange(3)[:, None, None]).reshape(-1) for each in (x, hidden))
    else:
        has, had = m.bits(200), rng.integers(0, 2, 200)
    m.minimize(rng.integers(-9, 10, had.size) @ has)
    size, groups = 2 + number // 2 % 2, rng.permutation(140)[:24].reshape(2, 12)
    a, b = (has[each].sum() for each in groups)
    planted = [a + b >= 13, a + b / 2 <= 6] if size == 2 else [a >= 7, b >= 7, a + b <= 13]
    rules = []
    for _ in range(50 - size):
        row, weights = rng.choice(had.size, 15, replace=False), rng.integers(1, 5, 15)
        total, reached, room = weights @ has[row], weights @ had[row], rng.integers(2, 6)
        rules.append(total <= reached + room if rng.random() < 0.5 else total >= reached - room)
    names = [f"rule {each}" for each in rng.permutation(50)]
    for name, rule in sorted(zip(names, planted + rules, strict=True), key=lambda each: each[0]):
        m.require(rule, name=name)
    return set(names[:size])


def conflicts(seed):
    print(
        "Twenty models of fifty rules. Target: the planted conflict in 18, within 3 times the solve's time."
    )
    right, ratios = 0, []
    for number in range(20):
        m = Model()
        planted = rules_with_a_conflict(m, np.random.default_rng([seed, number]), number)
        began, solution = time.perf_counter(), m.solve(seconds=1, seed=seed)
        between, explanation = time.perf_counter(), solution.explain()
        ratios.append((time.perf_counter() - between) / (between - began))
        right += set(explanation.conflict) == planted
        print(
            f"  {sorted(planted)}: {explanation.conflict} in {ratios[-1]:.1f} times {between - began:.1f} s"
        )
    print(f"  {right} right, in {np.median(ratios):.1f} times as long (the most: {max(ratios):.1f})")


def labels(seed):
    print("Target: with labels the same answer, and built in under twice the time.")

    def build(people, days, is_labelled):
        rng, m = np.random.default_rng(seed), Model()
        cover, dislike = rng.integers(1, people // 4, days), rng.integers(0, 9, (people, days))
        shape, options, (off, early, late) = (people, days), 3, range(3)
        if is_labelled:
            shape = pd.Index([f"nurse {each}" for each in range(people)]), pd.date_range("2027", periods=days)
            options = off, early, late = ["off", "early", "late"]
            cover, dislike = pd.Series(cover, shape[1])[::-1], pd.DataFrame(dislike, *shape)[::-1]
        began, shift = time.perf_counter(), m.choices(shape, options, name="shift")
        m.require((shift == early).sum(axis=0) >= cover)
        m.require((shift[:, :-1] != late) | (shift[:, 1:] != early))
        m.require(sliding_window_view(shift != off, 6, axis=1).sum(axis=-1) <= 5)
        m.minimize(((shift != off) * dislike).sum())
        stated = time.perf_counter()
        m.problem()
        return m, stated - began, time.perf_counter() - began

    for size in ((12, 28), (200, 365)):
        runs = {each: [build(*size, each) for _ in range(5)] for each in (False, True)}
        plain, labelled = (np.min([each[1:] for each in runs[key]], axis=0) for key in runs)
        answers = [runs[key][0][0].solve(50_000, seed=seed).result.state for key in runs]
        print(
            f"  {size}: the same answer: {np.array_equal(*answers)}; built in {labelled[1] / plain[1]:.2f} times"
            f" {plain[1]:.3f} s, and the statements alone in {labelled[0] / plain[0]:.2f} times {plain[0]:.4f} s"
        )


if __name__ == "__main__":
    parts = {each.__name__: each for each in (priorities, replanning, conflicts, labels)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for name in options.parts:
        parts[name](options.seed)
