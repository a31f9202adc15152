"""From CSV files of staff, wishes and demand to a roster as a spreadsheet, and its repair after a sick call."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from metanneal_modeling import Model

SHIFTS = ["off", "early", "late", "night"]
HOURS = pd.Series({"off": 0, "early": 8, "late": 8, "night": 10})


def write_inputs():
    rng, days = np.random.default_rng(0), pd.date_range("2027-01-04", periods=14, name="day")
    names = ["Ada", "Bo", "Cyd", "Dev", "Eli", "Fay", "Gus", "Hana", "Ivo", "NA", "007", "=Agency"]
    staff = {"name": names, "hours": [76] * 9 + [48] * 3, "nights": rng.random(12) < 0.8}
    pd.DataFrame(staff).to_csv("staff.csv", index=False)
    wishes = {"name": rng.choice(names, 40), "day": rng.choice(days, 40), "shift": rng.choice(SHIFTS, 40)}
    pd.DataFrame(wishes | {"weight": rng.integers(1, 4, 40)}).to_csv("wishes.csv", index=False)
    pd.DataFrame({"early": np.where(days.day_of_week < 5, 3, 2), "late": 2, "night": 1}, days).to_csv(
        "demand.csv"
    )


def roster_model(staff, wishes, demand, away=()):
    """`away` has pairs of a name and the days on which that person cannot work."""
    m = Model()
    shift = m.choices((staff.index, demand.index), SHIFTS, name="shift")
    has, works = shift[..., None] == SHIFTS, shift != "off"
    hours = m.constant(HOURS)[shift].sum(axis=1)

    m.require(has.sum(axis=0).loc[:, demand.columns] >= demand, name="cover")
    m.require(hours <= staff["hours"] + 8, name="overtime")
    m.require(shift.loc[~staff["nights"]] != "night", name="no nights")
    m.require((shift[:, :-1] != "night") | np.isin(shift[:, 1:], ["night", "off"]), name="rest after a night")
    m.require((shift[:, :-1] != "late") | (shift[:, 1:] != "early"), name="rest after a late")
    m.require(sliding_window_view(works, 6, axis=1).sum(axis=-1) <= 5, name="five days running")
    for name, days in away:
        m.require(~works.loc[name, days], name=f"{name} is away")

    m.prefer(hours == staff["hours"], weight=0.25, name="contract hours")
    m.prefer(shift.loc[wishes["name"], wishes["day"]] == wishes["shift"], wishes["weight"], name="wishes")
    return m, shift


def save(roster, path):
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        roster.rename(columns=lambda day: f"{day:%a %d %b}").to_excel(book, sheet_name="Roster")
        for cell in book.sheets["Roster"]["A"]:
            cell.data_type = "s"  # Or a name that begins with = would be a formula.


write_inputs()
as_text = {"dtype": {"name": str}, "keep_default_na": False}  # Or 007 would be 7, and NA nobody.
staff = pd.read_csv("staff.csv", **as_text).set_index("name")
wishes = pd.read_csv("wishes.csv", parse_dates=["day"], **as_text)
demand = pd.read_csv("demand.csv", parse_dates=["day"], index_col="day")

m, shift = roster_model(staff, wishes, demand)
first = m.solve(seconds=2, seed=0)
print(first[shift].rename(columns=lambda day: day.day), first.explain(), sep="\n")
save(first[shift], "roster.xlsx")
Path("roster.json").write_text(json.dumps(first.to_dict()))

# On the evening of the 7th, Ada calls in sick for three days.
published = json.loads(Path("roster.json").read_text())
m, shift = roster_model(staff, wishes, demand, away=[("Ada", pd.date_range("2027-01-08", periods=3))])
print(m.evaluate(published))
m.fix(shift.loc[:, :"2027-01-07"], published)
changed = m.changes(shift, published)
m.prefer(~changed, weight=5, name="changes")

solution = m.solve(seconds=1, seed=0, start=published)
print(solution, solution[shift].stack()[solution[changed].stack()], sep="\n")
save(solution[shift], "repaired.xlsx")
