"""Every part is selected by its name, so these tests need the plugin to be installed."""

import itertools
import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, milp

import metanneal as ma
from metanneal.testing import check_problem

STAFF, DAYS = ["Ada", "Bo", "Cyd", "Dev"], 7
SHIFTS = {"early": [6, 14], "late": [14, 21], "night": [21, 7]}
NEEDED = {"early": [1, 1, 1, 1, 1, 0, 0], "late": [1, 0] * 3 + [1], "night": [1] * 7}
LEAVE = {"Ada": [0, 1], "Dev": [5]}
OWED = {"Ada": 38, "Bo": 38, "Cyd": 38, "Dev": 21}
MOST_IN_A_ROW = 3


def ward(needed=NEEDED, leave=LEAVE):
    return ma.Problem(
        space=ma.use("roster.rota", staff=STAFF, days=DAYS, shifts=SHIFTS),
        cost=ma.use("roster.fairness", weekly_hours=38, part_time={"Dev": 21}),
        constraints={
            "cover": ma.use("roster.cover", needed=needed),
            "rest": "roster.rest",
            "days off": ma.use("roster.days_off", most_in_a_row=MOST_IN_A_ROW, leave=leave),
        },
    )


def allowed_weeks(person):
    """The rules once more, in other words: every week that this person may work, with its cost."""
    weeks = {}
    for week in itertools.product(["off", *SHIFTS], repeat=DAYS):
        too_soon = {("late", "early"), ("night", "early"), ("night", "late")} & set(itertools.pairwise(week))
        too_long = "x" * (MOST_IN_A_ROW + 1) in "".join("." if shift == "off" else "x" for shift in week)
        if not too_soon and not too_long and all(week[day] == "off" for day in LEAVE.get(person, [])):
            hours = [{"off": 0, "early": 8, "late": 7, "night": 10}[shift] for shift in week]
            weeks[week] = (sum(hours[:5]) + 1.5 * sum(hours[5:]) - OWED[person]) ** 2
    return weeks


def test_the_parts_keep_their_word():
    check_problem(pickle.loads(pickle.dumps(ward())))


def test_a_small_ward_gets_the_optimum_of_an_integer_program():
    allowed = {person: allowed_weeks(person) for person in STAFF}
    columns = [(person, week) for person in STAFF for week in allowed[person]]
    places = list(itertools.product(SHIFTS, range(DAYS)))
    exact = milp(
        [allowed[person][week] for person, week in columns],
        integrality=1,
        constraints=[
            LinearConstraint([[who == person for who, _ in columns] for person in STAFF], 1, 1),
            LinearConstraint(
                [[week[day] == shift for _, week in columns] for shift, day in places],
                [NEEDED[shift][day] for shift, day in places],
            ),
        ],
    )

    result = ma.anneal(ward(), seed=0)
    assert result.compiled
    assert result.feasible
    assert sum(allowed[person][tuple(week)] for person, week in result.answer.items()) == result.cost
    for shift, day in places:
        assert [week[day] for week in result.answer.values()].count(shift) >= NEEDED[shift][day]
    assert result.cost == pytest.approx(exact.fun)
    assert exact.fun > 0


def test_a_ward_with_too_few_people_is_reported():
    result = ma.anneal(ward(needed={"night": [5, 0, 0, 0, 0, 0, 0]}, leave={}), 100_000, seed=0)
    assert result.violations == {"cover": 1}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"needed": {"nigth": 1}}, "Did you mean 'night'"),
        ({"needed": {"night": -1}}, "at least 0"),
        ({"leave": {"Adda": [1]}}, "Did you mean 'Ada'"),
        ({"leave": {"Ada": [7]}}, "at most 6"),
    ],
)
def test_slips_are_named(changes, message):
    with pytest.raises(ma.MetannealError, match=message):
        ma.anneal(ward(**changes), 0)


def test_a_start_with_an_unknown_shift_is_refused():
    with pytest.raises(ma.MetannealError, match="from 1 to 3"):
        ma.anneal(ward(), start=np.full((len(STAFF), DAYS), 4))


def test_the_command_line_solves_the_toml_file():
    file = Path(__file__).parents[1] / "ward.toml"
    command = [sys.executable, "-m", "metanneal", "solve", file, "--steps", "200000", "--seed", "0", "--json"]
    result = json.loads(subprocess.check_output(command))
    assert result["feasible"]
    assert result["answer"]["Ada"][4:7] == ["off"] * 3
    assert all(
        day.count("late") >= 2 and "night" in day for day in zip(*result["answer"].values(), strict=True)
    )
