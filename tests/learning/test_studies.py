import importlib
import json

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import metanneal as ma
from metanneal.digests import inspection
from metanneal.errors import InputError
from metanneal.learning.studies import Study
from metanneal_modeling import Model

pytestmark = pytest.mark.usefixtures("interpreted")


def step(state, rng):
    return state + rng.normal()


def stay(state, rng):
    return state


def broken(state, rng):
    raise ValueError("<b>no</b>")


def bowls(count=2):
    return {f"from {at}": ma.Problem(start=float(at), moves=[step], cost=abs) for at in range(5, 5 + count)}


SETTINGS = {"walk": {}, "stand": {"moves": [stay]}, "short": {"steps": 3}}


def simulated(costs):
    return Study({key: {"cost": cost, "violation": 0, "error": ""} for key, cost in np.ndenumerate(costs)})


def test_editing_a_plugin_repeats_the_runs_that_use_it(tmp_path, monkeypatch):
    source = tmp_path / "metanneal_cooling.py"
    source.write_text("from metanneal.engine.problem import Problem\n\n\nclass Bowl(Problem): ...\n")
    (tmp_path / "cooling-1.dist-info").mkdir()
    (tmp_path / "cooling-1.dist-info" / "METADATA").write_text("Name: cooling\nVersion: 1\n")
    (tmp_path / "cooling-1.dist-info" / "entry_points.txt").write_text(
        "[metanneal]\ncooling = metanneal_cooling\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(inspection, "plugin_packages", inspection.plugin_packages.__wrapped__)
    bowl = importlib.import_module("metanneal_cooling").Bowl(start=5.0, moves=[step], cost=abs)

    def times():  # A run that is made again takes another time.
        return ma.study({"own": bowl, **bowls(1)}, {"": {}}, 1, 50, checkpoint=tmp_path / "runs").runs.seconds

    before = times()
    assert (times() == before).all()
    source.write_text(source.read_text() + "STEP = 2\n")
    assert (times() == before).tolist() == [False, True]


def test_a_setting_may_depend_on_the_problem():
    runs = ma.study(bowls(), {"own": lambda label: {"steps": int(label[-1])}}, 1, 50).runs
    assert runs.steps.tolist() == [5, 6]


def test_each_run_is_what_anneal_gives_on_any_number_of_jobs():
    study = ma.study(bowls(), SETTINGS, [3, 7], 200)
    run = study.runs.set_index(["problem", "setting", "seed"]).loc["from 6", "walk", 7]
    assert run.cost == ma.anneal(bowls()["from 6"], 200, seed=7).cost
    assert study.ranks.index[0] == "walk"
    assert study.ranks.sum() == 6
    with joblib.parallel_config("threading"):
        in_parallel = ma.study(bowls(), SETTINGS, [3, 7], 200, n_jobs=2)
    pd.testing.assert_frame_equal(
        in_parallel.runs.drop(columns="seconds"), study.runs.drop(columns="seconds")
    )


def test_a_failed_run_ranks_last_and_labels_stay_text(tmp_path):
    settings = {"_$x^$": {}, "<script>": {"moves": [broken]}}
    study = ma.study({"<i>": bowls()["from 5"]}, settings, 2, 50)
    assert study.ranks.to_dict() == {"_$x^$": 1, "<script>": 2}
    assert study.runs.error.tolist() == ["", "", *["ValueError: <b>no</b>"] * 2]
    study.report(tmp_path / "study.html")
    page = (tmp_path / "study.html").read_text()
    assert "&lt;script&gt;" in page
    assert not any(tag in page for tag in ("<script", "<i>", "<b>no"))
    assert page.count("data:image/png") == 1


def test_a_resumed_study_makes_only_the_missing_and_the_changed_runs(tmp_path, monkeypatch):
    path, made = tmp_path / "study.json", []

    def counted(*arguments, **options):
        made.append(options["seed"])
        if len(made) == 5:
            raise KeyboardInterrupt
        return ma.anneal(*arguments, **options)

    whole = ma.study(bowls(), SETTINGS, 2, 50).runs.drop(columns="seconds")
    monkeypatch.setattr("metanneal.learning.studies.run.anneal", counted)
    with pytest.raises(KeyboardInterrupt):
        ma.study(bowls(), SETTINGS, 2, 50, checkpoint=path)
    pd.testing.assert_frame_equal(
        ma.study(bowls(), SETTINGS, 2, 50, checkpoint=path).runs.drop(columns="seconds"), whole
    )
    assert len(made) == 12 + 1
    ma.study(bowls(), SETTINGS | {"short": {"steps": 4}}, 2, 50, checkpoint=path)
    assert len(made) == 13 + 4


def test_each_move_is_left_out_in_turn():
    study = ma.study(bowls(1), {"both": {"moves": [step, stay]}}, 2, 100, leave_out_moves=True)
    assert set(study.ranks.index) == {"both", "both without step", "both without stay"}
    assert study.ranks["both without step"] == 3


def test_a_models_moves_are_named_as_in_solve_and_feasible_runs_rank_first():
    m = Model()
    taken = m.bits(30)
    m.minimize(taken.sum())
    m.require(taken.sum() >= 28)
    study = ma.study({"m": m}, {"start": {"steps": 0}, "assign": {"moves": ["assign"]}}, 2, 400)
    assert study.runs.feasible.tolist() == [False, False, True, True]
    assert study.ranks.to_dict() == {"assign": 1, "start": 2}


def test_the_tests_are_scipys_with_holms_correction():
    costs = np.random.default_rng(0).normal(size=(1, 3, 30)) + np.array([0, 0.5, 1.5])[:, None]
    study = simulated(costs)
    assert study.p_value == pytest.approx(stats.friedmanchisquare(*costs[0]).pvalue)
    ranks = stats.rankdata(costs[0, [0, 2]]).reshape(2, -1)
    assert study.pairs.p_value.min() == pytest.approx(3 * stats.wilcoxon(*ranks, method="approx").pvalue)
    assert simulated(np.ones((2, 3, 4))).p_value == simulated(np.ones((1, 1, 1))).p_value == 1


def test_equal_settings_differ_in_about_a_twentieth_of_studies():
    rng = np.random.default_rng(0)
    alarms = sum(simulated(rng.gamma(2, size=(3, 3, 8))).p_value < 0.05 for _ in range(200))
    assert 3 <= alarms <= 19


@pytest.mark.parametrize(
    ("problems", "settings", "message"),
    [
        (bowls(), {"a": {"shedule": "linear"}}, "Did you mean 'schedule'"),
        (bowls(), {"a": {"schedule": "geometrik"}}, "geometric"),
        (bowls(), {"a": {"moves": ["discrete.flop"]}}, "'a' does not suit 'from 5'"),
        (bowls(), {1: {}, "1": {}}, "same as text"),
        ({"a": (bowls()["from 5"], [[1]], [1])}, SETTINGS, "makes no network"),
    ],
)
def test_a_mistake_is_refused_before_any_run(problems, settings, message):
    with pytest.raises(InputError, match=message):
        ma.study(problems, settings)


def test_the_command_reads_instances_beside_its_file(tmp_path, cli):
    (tmp_path / "square.tsp").write_text(
        "TYPE: TSP\nDIMENSION: 4\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n1 0 0\n2 5 5\n3 0 5\n4 5 0\nEOF\n"
    )
    (tmp_path / "study.toml").write_text(
        'seeds = 2\nsteps = 30\n[problems]\npath = "square.tsp"\n'
        'table = { problem = { use = "graphs.tsp", source = "square.tsp" } }\n'
        '[settings]\ndefault = {}\ncold = { schedule = { use = "constant", temperature = 0 }, acceptance = "greedy" }\n'
    )
    done = cli("study", tmp_path / "study.toml", "--json", "--jobs", 1)
    assert done.status == 0
    found = json.loads(done.out)
    assert [run["cost"] for run in found["runs"]] == [20] * 8
    assert found["ranks"] == {"default": 1.5, "cold": 1.5}
