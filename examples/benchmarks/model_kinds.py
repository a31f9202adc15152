"""Other kinds of problem: 2 s on a model, beside ten times as long on a plain jitted cost."""

import argparse

import numpy as np
from families.generated import KINDS

import metanneal as ma
from metanneal_modeling import Model


def cell(cost, is_feasible):
    return f"{cost:,.6g}" if is_feasible else "infeasible"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=2)
    parser.add_argument("kinds", nargs="*")
    options = parser.parse_args()
    print(
        f"| Kind | Model, {options.seconds:g} s | Plain cost, {10 * options.seconds:g} s |\n|---|---:|---:|"
    )
    for kind in KINDS:
        if kind.__name__ in (options.kinds or [kind.__name__]):
            m = Model()
            problem = kind(m, np.random.default_rng(0))
            solution = m.solve(seconds=options.seconds, seed=0)
            plain = ma.anneal(problem, seconds=10 * options.seconds, seed=0)
            assert plain.compiled
            # The plain cost also checks the model's answer. A subset's state lacks the members left out.
            state = solution.result.state
            if kind.__name__ == "diversity":
                state = np.append(state, np.setdiff1d(np.arange(problem.space.size), state))
            checked = ma.anneal(problem, 0, start=state)
            assert np.isclose(checked.cost, solution.objective)
            figures = cell(checked.cost, checked.feasible), cell(plain.cost, plain.feasible)
            print(f"| {kind.__name__.replace('_', ' ').capitalize()} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main()
