"""Generated problems, each in two natural forms, with default settings. Lower is better.

python model_twins.py [--seconds 5] [KIND ...]
"""

import argparse

import numpy as np

from metanneal_modeling import Model


def one_hot(m, count, options):
    grid = m.bits((count, options))
    m.require(grid.sum(axis=1) == 1)
    return grid


def frequencies(m, rng, form):
    """Near transmitters interfere unless their channels are far enough apart."""
    xy = rng.random((150, 2))
    distance = np.linalg.norm(xy[:, None] - xy, axis=2)
    a, b = np.nonzero(np.triu(distance < 0.3, 1))
    apart, harm = np.where(distance[a, b] < 0.1, 2, 1), rng.integers(1, 20, len(a))
    channel = m.choices(150, 12) if form == "choices" else m.integers(150, 0, 11)
    m.minimize(harm @ (abs(channel[a] - channel[b]) < apart))


def seating(m, rng, form):
    """Guests sit eight to a table, and each pair at one table adds its dislike."""
    a, b = np.triu_indices(96, 1)
    dislike = rng.integers(0, 100, len(a))
    if form == "choices":
        table = m.choices(96, 12)
        m.require(np.bincount(table, minlength=12) == 8)
        m.minimize(dislike @ (table[a] == table[b]))
    else:
        sits = one_hot(m, 96, 12)
        m.require(sits.sum(axis=0) == 8)
        m.minimize(dislike @ (sits[a] * sits[b]).sum(axis=1))


def shipping(m, rng, form):
    """All supplies go to the demands, and each lane's cost grows as the root of its load."""
    loads = rng.integers(0, 20, (15, 25))
    supply, demand, price = loads.sum(axis=1), loads.sum(axis=0), rng.uniform(1, 10, loads.shape)
    sent = (m.integers if form == "integers" else m.reals)(loads.shape, 0, np.minimum.outer(supply, demand))
    m.require(sent.sum(axis=1) == supply)
    m.require(sent.sum(axis=0) == demand)
    m.minimize((price * np.sqrt(sent)).sum())


def sensors(m, rng, form):
    """Thirty of 400 places, such that the fewest people are out of reach."""
    xy, people = rng.random((400, 2)), rng.integers(1, 100, 400)
    reaches = np.linalg.norm(xy[:, None] - xy, axis=2) < 0.09
    if form == "subset":
        is_reached = m.constant(reaches)[:, m.subset(400, 30)].any(axis=1)
    else:
        is_used = m.bits(400)
        m.require(is_used.sum() == 30)
        is_reached = reaches.astype(int) @ is_used > 0
    m.minimize(people @ ~is_reached)


def ranking(m, rng, form):
    """An order of 80 teams that contradicts the least of their wins over each other."""
    wins = rng.integers(0, 10, (80, 80)) * (1 - np.eye(80, dtype=int))
    order = m.permutation(80)
    if form == "places":
        m.minimize((wins * (order[:, None] > order)).sum())
    else:
        earlier, later = np.triu_indices(80, 1)
        m.minimize(m.constant(wins)[order[later], order[earlier]].sum())


KINDS = {
    frequencies: ("choices", "integers"),
    seating: ("choices", "bits"),
    shipping: ("integers", "reals"),
    sensors: ("subset", "bits"),
    ranking: ("places", "order"),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kinds", nargs="*")
    parser.add_argument("--seconds", type=float, default=5)
    options = parser.parse_args()
    for kind in (each for each in KINDS if each.__name__ in (options.kinds or [each.__name__])):
        cells = []
        for form in KINDS[kind]:
            m = Model()
            kind(m, np.random.default_rng(0), form)
            solution = m.solve(seconds=options.seconds, seed=0)
            cells.append(f"{form} | {solution.objective:,.0f}" + ", infeasible" * (not solution.feasible))
        print(f"| {kind.__name__.title()} | {' | '.join(cells)} |", flush=True)
