import itertools
import runpy
from pathlib import Path

import numpy as np
import pytest

import metanneal as ma
from metanneal.testing import check_problem
from metanneal_modeling import Model

NEEDED = [[1, 1], [1, 1], [1, 0], [1, 1], [0, 1]]
DISLIKE = np.random.default_rng(0).integers(0, 9, (3, 5, 3))


def longest_runs(works):
    return [max(map(len, "".join(" x"[int(flag)] for flag in row).split()), default=0) for row in works]


def ward(**more):
    m = Model()
    shift = m.variable("roster.shifts", people=3, needed=NEEDED, **more)
    runs = m.operation("roster.longest_run", shift > 0)
    m.require(runs <= 2)
    m.minimize((DISLIKE * (shift[..., None] == np.arange(3))).sum())
    return m, shift, runs


def test_the_parts_keep_their_word_and_compile():
    check_problem(ward()[0].problem())


def test_the_best_roster_is_found():
    m, shift, runs = ward()
    solution = m.solve(20_000, seed=0)
    days = [
        set(itertools.permutations([0] * (3 - early - late) + [1] * early + [2] * late))
        for early, late in NEEDED
    ]
    rosters = [np.transpose(each) for each in itertools.product(*days)]
    costs = [
        np.take_along_axis(DISLIKE, each[..., None], 2).sum()
        for each in rosters
        if max(longest_runs(each > 0)) <= 2
    ]
    assert (solution.feasible, solution.objective) == (True, min(costs))
    assert solution[runs].tolist() == longest_runs(solution[shift] > 0)


def test_a_start_must_cover_every_day():
    with pytest.raises(ma.MetannealError, match="exactly the shifts"):
        ward(start=0)


def test_the_move_serves_plain_choices_too():
    m = Model()
    grid = m.choices((3, 5), 3, start=np.arange(3)[:, None])
    m.minimize((DISLIKE * (grid[..., None] == np.arange(3))).sum())
    best = sum(
        min(DISLIKE[range(3), day, each].sum() for each in itertools.permutations(range(3)))
        for day in range(5)
    )
    assert m.solve(20_000, seed=0, moves=["roster.trade"]).objective == best


def test_the_ward_gets_a_feasible_roster():
    solution = runpy.run_path(str(Path(__file__).parents[1] / "ward.py"))["solution"]
    assert (solution.feasible, solution.result.compiled) == (True, True)
