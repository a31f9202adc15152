"""`minimize` against SciPy's `dual_annealing` on shifted and rotated test functions.

Both get the same jitted cost and 2,000 evaluations per variable, and otherwise their defaults. A run solves
its problem if it ends within 1e-4 of the optimum. The defaults were tuned on the functions of `TUNED` with
instances 0 to 9; those of `HELD_OUT` played no part.
"""

import argparse
import time
from collections import Counter, defaultdict

import numba
import numpy as np
from scipy.optimize import dual_annealing
from scipy.stats import ortho_group
from threadpoolctl import threadpool_limits

from metanneal_continuous import minimize

SIZES = (5, 10, 20, 30)
EVALUATIONS_PER_VARIABLE = 2000
TOLERANCE = 1e-4

# Every function is 0 at z = 0, and nowhere lower.


def sphere(z):
    return np.sum(z * z)


def rosenbrock(z):
    y = z + 1
    return np.sum(100 * (y[1:] - y[:-1] ** 2) ** 2 + z[:-1] ** 2)


def zakharov(z):
    weighted = np.sum(0.5 * np.arange(1, len(z) + 1) * z)
    return np.sum(z * z) + weighted**2 + weighted**4


def log_cosh(z):
    return np.sum(np.log(np.cosh(z)))


def quartic(z):
    return np.sum(np.arange(1, len(z) + 1) * z**4)


def ellipsoid(z):
    total, weight, ratio = 0.0, 1.0, 1e6 ** (1 / (len(z) - 1))
    for value in z:
        total += weight * value * value
        weight *= ratio
    return total


def bent_cigar(z):
    return z[0] ** 2 + 1e6 * np.sum(z[1:] ** 2)


def discus(z):
    return 1e6 * z[0] ** 2 + np.sum(z[1:] ** 2)


def different_powers(z):
    return np.sqrt(np.sum(np.abs(z) ** np.linspace(2, 6, len(z))))


def sharp_ridge(z):
    return z[0] ** 2 + 100 * np.sqrt(np.sum(z[1:] ** 2))


def attractive_sector(z):
    return np.sum(np.where(z > 0, 100 * z, z) ** 2) ** 0.9


def rastrigin(z):
    return np.sum(z * z + 10 - 10 * np.cos(2 * np.pi * z))


def ackley(z):
    return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt(np.mean(z * z))) - np.exp(np.mean(np.cos(2 * np.pi * z)))


def griewank(z):
    return 1 + np.sum(z * z) / 4000 - np.prod(np.cos(z / np.sqrt(np.arange(1, len(z) + 1))))


def levy(z):
    w = z / 4
    middle = np.sum(w[:-1] ** 2 * (1 + 10 * np.sin(np.pi * w[:-1] + 1) ** 2))
    return np.sin(np.pi * w[0]) ** 2 + middle + w[-1] ** 2 * (1 + np.sin(2 * np.pi * w[-1]) ** 2)


def styblinski_tang(z):
    y = z - 2.903534027771177
    return np.sum((y**4 - 16 * y * y + 5 * y) / 2 + 39.16616570377142)


def bohachevsky(z):
    a, b = z[:-1], z[1:]
    return np.sum(a * a + 2 * b * b + 0.7 - 0.3 * np.cos(3 * np.pi * a) - 0.4 * np.cos(4 * np.pi * b))


def alpine(z):
    return np.sum(np.abs(z * np.sin(z) + 0.1 * z))


def salomon(z):
    radius = np.sqrt(np.sum(z * z))
    return 1 - np.cos(2 * np.pi * radius) + 0.1 * radius


# The group, the function, half the width of its box, and whether it is rotated. Rugged functions that are
# only shifted are what dual_annealing is best at.
TUNED = [
    ("smooth", sphere, 5, True),
    ("smooth", rosenbrock, 5, True),
    ("smooth", zakharov, 5, True),
    ("ill-conditioned", ellipsoid, 5, True),
    ("ill-conditioned", bent_cigar, 5, True),
    ("ill-conditioned", discus, 5, True),
    ("ill-conditioned", different_powers, 5, True),
    ("rugged", rastrigin, 5.12, True),
    ("rugged", ackley, 32, True),
    ("rugged", griewank, 600, True),
    ("rugged", levy, 10, True),
    ("rugged", styblinski_tang, 5, True),
    ("rugged, not rotated", rastrigin, 5.12, False),
    ("rugged, not rotated", ackley, 32, False),
]
HELD_OUT = [
    ("smooth", log_cosh, 5, True),
    ("smooth", quartic, 5, True),
    ("ill-conditioned", sharp_ridge, 5, True),
    ("ill-conditioned", attractive_sector, 5, True),
    ("rugged", bohachevsky, 15, True),
    ("rugged", alpine, 10, True),
    ("rugged", salomon, 100, True),
    ("rugged, not rotated", levy, 10, False),
    ("rugged, not rotated", styblinski_tang, 5, False),
]


def shifted_and_rotated(function):
    function = numba.njit(function)

    @numba.njit
    def cost(x, shift, rotation):
        return function(rotation @ (x - shift))

    return cost


def problem(half_width, rotated, size, instance):
    """The bounds, and the cost's further arguments."""
    rng = np.random.default_rng([size, instance])
    shift = rng.uniform(-0.8, 0.8, size) * half_width
    rotation = np.ascontiguousarray(ortho_group.rvs(size, random_state=rng)) if rotated else np.eye(size)
    return [(-half_width, half_width)] * size, (shift, rotation)


def run(solver, cost, bounds, args, seed):
    """The lowest cost found, the evaluations and the seconds."""
    budget = EVALUATIONS_PER_VARIABLE * len(bounds)
    began = time.process_time()
    result = solver(cost, bounds, args=args, maxfun=budget, seed=seed)
    return result.fun, result.nfev, time.process_time() - began


def measure(functions, instances):
    totals = defaultdict(Counter)
    for group, function, half_width, rotated in functions:
        cost = shifted_and_rotated(function)
        run(minimize, cost, *problem(half_width, rotated, 2, 0), 0)  # Compiles.
        for size in SIZES:
            for instance in instances:
                bounds, args = problem(half_width, rotated, size, instance)
                totals[group]["runs"] += 1
                for name, solver in (("ours", minimize), ("scipy", dual_annealing)):
                    lowest, evaluations, seconds = run(solver, cost, bounds, args, instance)
                    totals[group][name, "solved"] += bool(lowest <= TOLERANCE)
                    totals[group][name, "evaluations"] += evaluations
                    totals[group][name, "seconds"] += seconds
    return totals


def print_row(label, total):
    ours, theirs = total["ours", "seconds"], total["scipy", "seconds"]
    print(
        f"| {label} | {total['runs']} | {total['ours', 'solved']} | {total['scipy', 'solved']} "
        f"| {total['ours', 'evaluations'] / total['scipy', 'evaluations']:.2f} "
        f"| {ours:.2f} | {theirs:.1f} | {theirs / ours:.1f} |",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--instances", type=int, nargs="+", default=[100], help="shifts, rotations and seeds")
    instances = parser.parse_args().instances
    print(
        "| Functions | Runs | Solved | Solved by dual_annealing (target: no more) | Share of its evaluations "
        "| Seconds | Its seconds | Times faster (target: 10) |\n|---|---|---|---|---|---|---|---|"
    )
    overall = Counter()
    with threadpool_limits(1):
        for suffix, functions in (("", TUNED), (" (held out)", HELD_OUT)):
            for group, total in measure(functions, instances).items():
                print_row(group + suffix, total)
                overall.update(total)
    print_row("all", overall)


if __name__ == "__main__":
    main()
