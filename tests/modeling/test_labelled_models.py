"""Labelled models against the same without labels, and against pandas."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from pandas.testing import assert_frame_equal, assert_series_equal
from scipy import sparse

import metanneal as ma
from metanneal_modeling import Model

NURSES, DAYS = pd.Index(["Ada", "Bo", "Cy"], name="nurse"), pd.date_range("2027-01-04", periods=5)
SHIFTS = ["off", "early", "late"]
RNG = np.random.default_rng(0)
NUMBERS = pd.DataFrame(RNG.integers(0, 9, (3, 5)), NURSES, DAYS)
WORDS = pd.DataFrame(RNG.choice(SHIFTS, (3, 5)), NURSES, DAYS)
WAGE, COVER = pd.Series([3, 4, 5], NURSES), pd.Series([1, 2, 1, 0, 1], DAYS)
HOURS = pd.Series({"late": 7, "night": 10, "early": 8, "off": 0})


def shuffled(data):
    """In another order, and with an entry that nothing asks for."""
    data = data.iloc[::-1].copy()
    data.loc["Zed" if data.index.dtype.kind != "M" else DAYS[0] - pd.Timedelta(days=1)] = data.iloc[0]
    return data if data.ndim == 1 else data.iloc[:, ::-1]


# Each gives an expression of the variables x and shift, and what pandas makes of their values.
FORMS = {
    "columns": (lambda m, x, s: x * shuffled(COVER), NUMBERS * COVER),
    "rows": (lambda m, x, s: shuffled(WAGE) * x, NUMBERS.mul(WAGE, axis=0)),
    "frame": (lambda m, x, s: shuffled(NUMBERS) - 2 * x, -NUMBERS),
    "transposed frame": (lambda m, x, s: x + shuffled(NUMBERS).T, 2 * NUMBERS),
    "wrapped": (lambda m, x, s: m.constant(shuffled(NUMBERS)) + x, 2 * NUMBERS),
    "sums": (lambda m, x, s: x.sum(axis=0) >= shuffled(COVER), NUMBERS.sum() >= COVER),
    "mean": (lambda m, x, s: x - x.mean(axis=1), NUMBERS.sub(NUMBERS.mean(axis=1), axis=0)),
    "transposed": (lambda m, x, s: x.T * shuffled(WAGE), NUMBERS.T * WAGE),
    "product": (lambda m, x, s: x @ shuffled(COVER), NUMBERS @ COVER),
    "left product": (lambda m, x, s: m.constant(shuffled(WAGE)) @ x, WAGE @ NUMBERS),
    "running": (lambda m, x, s: x.cumsum(axis=1) - shuffled(COVER), NUMBERS.cumsum(axis=1) - COVER),
    "today and yesterday": (lambda m, x, s: x[:, 1:] - x[:, :-1], NUMBERS.diff(axis=1).iloc[:, 1:]),
    "difference": (lambda m, x, s: np.diff(x) * shuffled(COVER), (NUMBERS.diff(axis=1) * COVER).iloc[:, 1:]),
    "roll": (lambda m, x, s: x - np.roll(x, 1, axis=1), NUMBERS - np.roll(NUMBERS, 1, axis=1)),
    "windows": (
        lambda m, x, s: sliding_window_view(x, 2, axis=1).sum(axis=-1),
        (NUMBERS + NUMBERS.shift(-1, axis=1)).iloc[:, :-1],
    ),
    "row": (lambda m, x, s: x.loc["Bo"], NUMBERS.loc["Bo"]),
    "rows and columns": (
        lambda m, x, s: x.loc[["Cy", "Ada"], ["2027-01-06", "2027-01-04"]],
        NUMBERS.loc[["Cy", "Ada"], DAYS[[2, 0]]],
    ),
    "stretch": (lambda m, x, s: x.loc["Bo":, :"2027-01-05"], NUMBERS.loc["Bo":, :"2027-01-05"]),
    "mask": (lambda m, x, s: x.loc[shuffled(WAGE) > 3], NUMBERS.loc[WAGE > 3]),
    "pairs": (
        lambda m, x, s: x.loc[pd.Series(["Cy", "Ada"], [7, 5]), pd.Series(DAYS[[1, 4]], [5, 7])],
        pd.Series([NUMBERS.iloc[2, 4], NUMBERS.iloc[0, 1]], [7, 5]),
    ),
    "joined": (
        lambda m, x, s: np.concatenate([x[2:], x[:2]]) * shuffled(WAGE),
        NUMBERS.mul(WAGE, axis=0).iloc[[2, 0, 1]],
    ),
    "flat": (lambda m, x, s: x.ravel() + shuffled(NUMBERS).stack(), 2 * NUMBERS.stack()),
    "where": (lambda m, x, s: np.where(x > 4, s, "off"), WORDS.where(NUMBERS > 4, "off")),
    "word": (lambda m, x, s: s == "early", WORDS == "early"),
    "words": (lambda m, x, s: s != shuffled(WORDS), WORDS != WORDS),
    "members": (lambda m, x, s: np.isin(s, ["late", "off"]), WORDS.isin(["late", "off"])),
    "table": (lambda m, x, s: m.constant(HOURS)[s], WORDS.map(HOURS.get)),
    "table by label": (lambda m, x, s: m.constant(HOURS).loc[s.loc["Bo"]], WORDS.loc["Bo"].map(HOURS)),
    "counts": (
        lambda m, x, s: np.bincount(s[0]) * HOURS,
        WORDS.iloc[0].value_counts().reindex(SHIFTS, fill_value=0) * HOURS[SHIFTS],
    ),
    "one-hot": (
        lambda m, x, s: (s[..., None] == SHIFTS).sum(axis=0),
        pd.DataFrame({each: (each == WORDS).sum() for each in SHIFTS}),
    ),
    "own function": (lambda m, x, s: m.apply(np.ptp, x, axis=0), NUMBERS.max() - NUMBERS.min()),
}


@pytest.mark.parametrize("name", FORMS)
def test_labels_follow_an_expression_and_align_its_data(name):
    m, (form, expected) = Model(), FORMS[name]
    x, shift = m.integers((NURSES, DAYS), 0, 9), m.choices((NURSES, DAYS), SHIFTS)
    found = m.evaluate({x: shuffled(NUMBERS), shift: shuffled(WORDS)})[form(m, x, shift)]
    check = assert_series_equal if expected.ndim == 1 else assert_frame_equal
    check(found, expected, check_dtype=False, check_names=False, check_freq=False)


def test_a_labelled_model_gives_the_same_run():
    def roster(people, days, options, cover, wage):
        m = Model()
        shift = m.choices((people, days), options, name="shift")
        early, late = (1, 2) if options == 3 else ("early", "late")
        m.require((shift == early).sum(axis=0) >= cover)
        m.require((shift[:, :-1] != late) | (shift[:, 1:] != early))
        m.minimize(((shift == late).sum(axis=1) * -wage).sum())
        return m.solve(3000, seed=0)

    plain = roster(3, 5, 3, COVER.to_numpy(), WAGE.to_numpy())
    labelled = roster(NURSES, DAYS, SHIFTS, shuffled(COVER), shuffled(WAGE))
    assert isinstance(plain["shift"], np.ndarray)
    assert labelled["shift"].to_numpy().tolist() == np.array(SHIFTS)[plain["shift"]].tolist()
    np.testing.assert_array_equal(labelled.result.trace.cost, plain.result.trace.cost)
    assert_frame_equal(pickle.loads(pickle.dumps(labelled))["shift"], labelled["shift"])


def test_bounds_masks_starts_and_pins_are_aligned():
    m = Model()
    amount = m.integers(NURSES, 0, shuffled(WAGE), name="amount")
    allowed = pd.DataFrame(
        {"late": [True, False, False], "off": True, "early": [False, True, False]}, NURSES[::-1]
    )
    shift = m.choices((NURSES, DAYS), SHIFTS, allowed=allowed)
    m.fix(shift.loc["Bo", : DAYS[1]], "off")
    m.maximize(amount.sum() + (shift != "off").sum())
    solution = m.solve(3000, seed=0)
    assert solution[amount].to_dict() == WAGE.to_dict()
    assert solution[shift].to_numpy().tolist() == [["off"] * 5, ["off"] * 2 + ["early"] * 3, ["late"] * 5]


def test_orderings_and_numbered_options_go_by_their_labels():
    towns = pd.Index(["x", "y", "z"])
    distance = pd.DataFrame([[0, 9, 1], [1, 0, 9], [9, 1, 0]], towns, towns)
    m = Model()
    order, size = m.permutation(towns), m.choices(NURSES, pd.Index([40, 10, 20]))
    m.fix(order[0], "x")
    m.require(size >= 5 * WAGE)
    m.minimize(m.constant(distance.iloc[::-1])[order[:-1], order[1:]].sum() + size.sum())
    solution = m.solve(3000, seed=0)
    assert solution[order].tolist() == ["x", "z", "y"]
    assert solution[np.argsort(order)].to_dict() == {"x": 0, "y": 2, "z": 1}
    assert (solution[size].tolist(), solution[size == 40].tolist(), solution.objective) == (
        [20, 20, 40],
        [False, False, True],
        82,
    )


def test_choices_with_different_options_keep_their_own():
    m = Model()
    a, b = m.choices(2, ["x", "y"]), m.choices(2, ["u", "y", "v"])
    small, large = m.choices(2, pd.Index([10, 20])), m.choices(2, pd.Index([30, 40]))
    vans = m.lists([1], pd.Index(["x"]), optional=True)
    solution = m.evaluate({a: ["x", "y"], b: ["u", "v"], small: [10, 20], large: [30, 40], vans: [[]]})
    assert solution[np.concatenate([a, b])].tolist() == ["x", "y", "u", "v"]
    assert solution[np.where(a == "x", a, b)].tolist() == ["x", "v"]
    assert solution[m.all_different([a[0], b[0], b[1]])]
    assert solution[np.stack([small, large]).sum()] == 100
    assert solution[np.isin(a, b)].tolist() == [False, False]
    assert not solution[a[1] == vans.owner[1]]


def test_numbered_options_count_as_their_numbers():
    m = Model()
    size, amount = m.choices(2, pd.Index([0.25, 1.75, 3])), m.integers(2, 0, 9)
    solution = m.evaluate({size: [1.75, 3], amount: [3, 1]})
    matrix = m.constant(sparse.csr_array([[1, 2], [0, 1]]))
    assert solution[matrix @ size].tolist() == [7.75, 3]
    assert solution[size @ matrix].tolist() == [1.75, 6.5]
    assert solution[np.round(size)].tolist() == [2, 3]
    assert solution[np.isin(amount, size)].tolist() == [True, False]
    assert solution[np.isin([1, 3], size)].tolist() == [False, True]
    assert solution[np.pad(size, 1, "edge")].tolist() == [1.75, 1.75, 3, 3]


def test_a_table_indexed_by_a_choice_and_a_range_follows_the_labels():
    m, jobs = Model(), pd.Index(["a", "b"])
    person = m.choices(jobs, NURSES)
    cost = pd.DataFrame({"b": [1, 2, 3], "a": [10, 20, 30]}, NURSES[::-1])
    solution = m.evaluate({person: pd.Series({"b": "Cy", "a": "Ada"})})
    for picked in (m.constant(cost)[person, np.arange(2)], m.constant(cost).loc[person, jobs]):
        assert solution[picked].to_dict() == {"a": 30, "b": 1}


def test_violations_and_the_notebook_show_labels_as_text():
    m, people = Model(), pd.Index(["<b>Ada</b>", "$\\frac$"])
    shift = m.choices((people, DAYS), SHIFTS, name="<i>")
    m.require(shift == "off", name="<script>")
    solution = m.evaluate({shift: pd.DataFrame("off", people, DAYS).mask(np.eye(2, 5, 4) > 0, "late")})
    assert solution.violations[0].labels == [("<b>Ada</b>", DAYS[4])]
    assert "<script>: [<b>Ada</b>, 2027-01-08] by 1" in str(solution)
    page = solution._repr_html_()
    assert all(each in page for each in ("&lt;b&gt;Ada", "<td>late</td>", "data:image/png"))
    assert not any(each in page for each in ("<b>", "<i>", "<script>"))


PLACES = pd.Index(["shop", "$\\mill$", "depot", "farm"])
MINUTES = pd.DataFrame([[0, 10, 30, 50], [10, 0, 20, 15], [30, 20, 0, 25], [50, 15, 25, 0]], PLACES, PLACES)


def at(time):
    return pd.Timestamp(f"2027-01-04 {time}")


def test_labelled_routes_have_dates_frames_and_a_map(tmp_path):
    m, vans, minute = Model(), pd.Index(["big", "small"]), pd.Timedelta(minutes=1)
    points = pd.DataFrame(RNG.random((4, 2)), PLACES[::-1])
    routes = m.lists(PLACES.drop("depot"), vans, points=points, name="routes")
    opens = pd.Series({"depot": at("8:00"), "farm": at("9:00"), "shop": at("10:00"), "$\\mill$": pd.NaT})
    latest = opens.drop("depot") + 15 * minute
    clock = routes.times(MINUTES * minute, "depot", service=5 * minute, earliest=opens, latest=latest)
    load = pd.Series({"farm": 3, "shop": 1, "$\\mill$": 2})
    m.require(routes.peak(load) <= pd.Series({"small": 2, "big": 6}), name="capacity")
    m.require(clock.duration <= pd.Timedelta(hours=2), name="shift")
    m.minimize(routes.length(MINUTES.iloc[::-1], depot="depot").sum())
    leg = m.constant(MINUTES)
    driven, _ = routes.scan(lambda total, a, b: total + leg[a, b], 0, "depot")
    solution = m.solve(2000, seed=0)
    assert (solution.feasible, solution.objective) == (True, 80)
    assert solution[routes].to_dict() == {"big": ["farm", "$\\mill$", "shop"], "small": []}
    assert solution[routes.owner].tolist() == ["big"] * 3
    assert solution[driven].to_dict() == {"farm": 25, "$\\mill$": 40, "shop": 50}
    assert (solution[clock.leave]["big"], solution[clock.duration]["big"]) == (at("8:50"), 105 * minute)
    assert solution.to_frame(routes).to_numpy().tolist() == [
        ["big", 0, "farm", at("9:15"), 0 * minute],
        ["big", 1, "$\\mill$", at("9:35"), 0 * minute],
        ["big", 2, "shop", at("10:00"), 10 * minute],
    ]
    assert {"farm", "depot"} < {each.get_text() for each in solution.plot(tmp_path / "map.png").axes[0].texts}
    late = m.evaluate({routes: {"big": ["shop", "farm"], "small": ["$\\mill$"]}})
    assert [(each.name, each.labels) for each in late.violations] == [
        ("windows", [("farm",)]),
        ("shift", [("big",)]),
    ]
    assert m.evaluate(json.loads(json.dumps(solution.to_dict()))).objective == 80


def test_whole_numbers_as_labels_are_not_positions():
    ids = pd.Index([3, 2, 1])
    m = Model()
    routes = m.lists(ids, 1)
    by_label, by_number = (
        routes.length(MINUTES.set_axis([2, 3, 0, 1]).set_axis([2, 3, 0, 1], axis=1), 0),
        routes.length(MINUTES.to_numpy(), 0),
    )
    solution = m.evaluate({routes: [[1, 3, 2]]})
    assert (solution[routes], solution[by_label][0], solution[by_number][0]) == ([[1, 3, 2]], 80, 80)
    with pytest.raises(ma.MetannealError, match="indexes by position"):
        routes.position[[2, 1]]


def test_a_labelled_schedule_has_dates_frames_and_a_chart(tmp_path):
    hour = pd.Timedelta(hours=1)
    table = pd.DataFrame(
        {"takes": hour * np.array([2, 1, 3]), "on": ["saw", "$\\oven$", "saw"]}, ["cut", "bake", "trim"]
    )
    m = Model()
    tasks = m.schedule(
        table["takes"],
        [("cut", "bake")],
        table["on"][::-1],
        release=at("8:00"),
        lags=hour / 2,
        closed=[("saw", at("10:00"), at("11:00"))],
        needs=pd.DataFrame({"crew": 1}, table.index[::-1]),
        capacity={"crew": pd.Series([1, 2], [at("8:00"), at("11:00")])},
        name="tasks",
    )
    m.require(tasks.end.loc["bake"] <= at("12:00"), name="due")
    m.minimize(tasks.end.max())
    solution = m.solve(2000, seed=0)
    assert (solution.feasible, solution[tasks.end.max()]) == (True, at("14:00"))
    assert solution.to_frame(tasks).to_numpy().tolist() == [
        ["cut", "saw", at("8:00"), at("10:00")],
        ["bake", "$\\oven$", at("10:30"), at("11:30")],
        ["trim", "saw", at("11:00"), at("14:00")],
    ]
    assert solution[tasks.end - at("12:00")]["trim"] == 2 * hour
    chart = solution.plot(tmp_path / "chart.png").axes[0]
    assert [each.get_text() for each in chart.get_yticklabels()] == ["saw", "$\\oven$", "crew\n0 to 2"]


CREW = pd.Series([1, 2], [at("8:00"), at("9:00")])


@pytest.mark.usefixtures("interpreted")
@pytest.mark.parametrize(
    ("resources", "capacity"), [(1, CREW), (2, [5, CREW]), (2, pd.DataFrame({0: CREW, 1: 5}))]
)
def test_a_capacity_by_time_needs_no_labels_on_the_resources(resources, capacity):
    m, durations, needs = Model(), pd.to_timedelta([1, 1, 1], "h"), np.ones((3, resources), int)
    tasks = m.schedule(durations, release=at("8:00"), needs=needs, capacity=capacity)
    assert sorted(m.solve(0)[tasks]) == [at("8:00"), at("9:00"), at("9:00")]


@pytest.mark.usefixtures("interpreted")
@pytest.mark.parametrize(
    "start", [{"late": "Ada", "early": "Cy"}, {"late": "Ada"}, {"early": None, "late": "Ada"}]
)
def test_the_start_of_a_subset_is_matched_by_label(start):
    m = Model()
    on_duty = m.subset(NURSES, pd.Index(["early", "late"]), start=pd.Series(start))
    found = m.solve(0, seed=0)[on_duty]
    assert found["late"] == "Ada"
    assert found["early"] in ([start["early"]] if start.get("early") else ["Bo", "Cy"])


@pytest.mark.usefixtures("interpreted")
def test_one_break_with_dates_needs_no_list_around_it():
    m, lunch = Model(), (at("8:00"), at("9:00"), pd.Timedelta(hours=1))
    clock = m.lists([1], 1).times(np.full((2, 2), 10, "m8[m]"), 0, earliest=at("8:00"), breaks=lunch)
    assert m.solve(0)[clock.back][0] == at("9:20")


def three(m):
    return m.bits(NURSES)


MISTAKES = {
    "lacks 'Cy'": lambda m: three(m) * WAGE.drop("Cy"),
    "lacks 2027-01-08": lambda m: m.bits((NURSES, DAYS)).sum(axis=0) >= COVER[:-1],
    "lacks 'Ada', 'Bo', 'Cy'": lambda m: three(m) + m.bits(DAYS[:3]),
    "'Bo' is given twice": lambda m: three(m) * pd.concat([WAGE, WAGE[1:2]]),
    "must all differ": lambda m: m.bits(pd.Index(["a", "a"])),
    "pass a pandas.Index": lambda m: m.bits(["a", "b"]),
    "Did you mean 'early'": lambda m: m.choices(2, SHIFTS) == "Erly",
    "'Di' is not among": lambda m: three(m).loc["Di"],
    "use .loc": lambda m: three(m)["Bo"],
    "lacks 'late'": lambda m: m.constant(HOURS.drop("late"))[m.choices(2, SHIFTS)],
    "has lost": lambda m: np.pad(three(m), (0, 1))[:3] * WAGE,
    "'depot' is also an item": lambda m: m.lists(PLACES, 1).length(MINUTES, "depot"),
    "lacks 'yard'": lambda m: m.lists(PLACES, 1).length(MINUTES, "yard"),
    "Give it as a Series": lambda m: m.lists(PLACES[:3], 1).length(MINUTES.to_numpy(), "farm"),
    "service has plain numbers": lambda m: m.lists([1], 1).times(np.ones((2, 2), "m8[m]"), 0, service=5),
    "counted from no date": lambda m: m.schedule(pd.to_timedelta([1, 2], "h")).end <= at("9:00"),
    "a duration with a duration": lambda m: m.schedule(pd.to_timedelta([1, 2], "h")).end <= 90,
    "task Ada before Bo before Ada": lambda m: m.schedule(WAGE, [("Ada", "Bo"), ("Bo", "Ada")]),
    "Task Cy needs 5 of resource crew": lambda m: m.schedule(
        WAGE, needs=WAGE.to_frame("crew"), capacity={"crew": 4}
    ),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_explained(message):
    with pytest.raises(ma.MetannealError, match=message):
        MISTAKES[message](Model())


def at_time(text):
    return pd.Timestamp(f"2027-03-01 {text}")


@pytest.mark.parametrize("as_dict", [False, True])
def test_each_van_has_its_own_shift_and_breaks(as_dict):
    minute, places, vans = pd.Timedelta("1min"), ["depot", "a", "b"], pd.Index(["early", "late", "spare"])
    hours = {"late": ("09:00", "09:50"), "spare": ("11:00", "12:00"), "early": ("06:00", "14:00")}
    shifts = {van: list(map(at_time, own)) for van, own in hours.items()}
    rests = [("late", "09:10", 15), ("early", "06:10", 5), ("early", "06:30", 7), ("spare", "11:00", 0)]
    rows = [(at_time(start), at_time(start) + 30 * minute, length * minute) for _, start, length in rests]
    breaks = pd.DataFrame(rows, [van for van, *_ in rests])
    if as_dict:
        breaks = {"late": rows[0], "early": rows[1:3], "spare": []}
    else:
        shifts = pd.DataFrame.from_dict(shifts, "index").astype("M8[ns]")
    m = Model()
    routes = m.lists(pd.Index(places[1:]), vans)
    clock = routes.times(pd.DataFrame(20 * minute, places, places), "depot", shifts=shifts, breaks=breaks)
    solution = m.evaluate({routes: {"early": ["a"], "late": ["b"], "spare": []}})
    assert (solution[clock.duration] / minute).tolist() == [52, 55, 0]
    assert solution[clock.leave].tolist() == list(map(at_time, ["06:00", "09:00", "11:00"]))
    assert list(map(str, solution.violations)) == ["shifts: [late] by 5"]


def test_a_function_gets_the_numbers_that_options_stand_for():
    m = Model()
    hours = m.choices(2, pd.Index([10, 20]))
    assert m.evaluate({hours: [10, 20]})[m.apply(np.sum, hours)] == 30


def test_a_schedule_of_orders_and_operations_speaks_in_their_labels_and_dates():
    index = pd.MultiIndex.from_tuples([(41, 10), (41, 20)], names=["order", "op"])
    takes, starts = pd.Series(pd.Timedelta("1h"), index), pd.Series(map(at_time, ["07:00", "08:00"]), index)
    m = Model()
    closed = [("saw", at_time("15:00"), np.inf)]
    tasks = m.schedule(takes, None, pd.Series("saw", index), at_time("07:00"), closed=closed, name="tasks")
    with pytest.raises(
        ma.MetannealError, match=r"\(41, 10\) .* 06:00:00\. That is before its release at .* 07:00"
    ):
        m.fix(tasks.start, starts - takes)
    m.fix(tasks.start.loc[index[:1]], {"tasks": starts})
    solution = m.evaluate({tasks: starts})
    assert solution.feasible
    assert solution[m.changes(tasks, {tasks: starts + takes * [0, 1]})].tolist() == [False, True]
    assert solution.to_frame(tasks).set_index(["order", "op"]).start.equals(starts)


def test_tables_of_one_argument_have_one_unit():
    takes, table = pd.to_timedelta([1, 2], "h"), np.ones((2, 2))
    with pytest.raises(ma.MetannealError, match="Table 1 of setups has plain numbers"):
        Model().schedule(takes, None, [0, 1], setups=[table, table.astype("m8[m]")])
