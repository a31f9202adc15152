"""Steps a second on 30 queens with a user's own cost, against simanneal."""

import random
import time

import numba
import simanneal

import metanneal as ma

SIZE = 30


def attacks(columns):
    count = 0
    for row in range(len(columns)):
        for other in range(row):
            if abs(columns[row] - columns[other]) == row - other:
                count += 1
    return count


def swap(columns, rng):
    first, second = rng.integers(SIZE), rng.integers(SIZE)
    columns[first], columns[second] = columns[second], columns[first]


class Queens(simanneal.Annealer):
    copy_strategy, updates, Tmax, Tmin = "slice", 0, 2.0, 0.1

    def move(self):
        first, second = random.randrange(SIZE), random.randrange(SIZE)
        self.state[first], self.state[second] = self.state[second], self.state[first]

    def energy(self):
        return attacks(self.state)


def timed(run, steps):
    began = time.perf_counter()
    cost = run(steps)
    return steps / (time.perf_counter() - began), cost


def with_simanneal(steps):
    annealer = Queens(list(range(SIZE)))
    annealer.steps = steps
    return annealer.anneal()[1]


def main():
    plain = ma.Problem(start=list(range(SIZE)), moves=[swap], cost=attacks)
    jitted = ma.Problem(space=ma.use("discrete.permutation", size=SIZE), cost=numba.njit(attacks))
    entries = [
        ("simanneal", with_simanneal, 30_000, ""),
        ("plain Python cost and move", lambda steps: ma.anneal(plain, steps).cost, 30_000, "0.8"),
        ("the cost with `numba.njit`", lambda steps: ma.anneal(jitted, steps).cost, 1_000_000, "50"),
    ]
    rounds = [[timed(run, steps) for _, run, steps, _ in entries] for _ in range(4)]
    best = [max(each) for each in zip(*rounds, strict=True)]
    print("| | Steps a second | Attacks left | Times simanneal's | Target |\n|---|---:|---:|---:|---:|")
    for (name, _, _, target), (rate, cost) in zip(entries, best, strict=True):
        print(f"| {name} | {rate:,.0f} | {cost:.0f} | {rate / best[0][0]:.2f} | {target} |")


if __name__ == "__main__":
    main()
