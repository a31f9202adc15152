import io
import json
import signal
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

import metanneal as ma
from metanneal.engine.chains.builder import Kernels
from metanneal.learning import Layer, TrainingSet

SQUARE = "NAME: square\nTYPE: TSP\nDIMENSION: 4\nEDGE_WEIGHT_TYPE: EUC_2D\n"
SQUARE += "NODE_COORD_SECTION\n1 0 0\n2 3 4\n3 3 0\n4 0 4\nEOF\n"
QUBO = """
space = { use = "discrete.bits", size = 3 }
moves = ["discrete.flip"]
cost = { use = "graphs.qubo", matrix = [[-1, 3, 0], [0, -2, 0], [0, 0, -4]], weight = 2 }
"""


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"length": rng.normal(50, 9, 120).round(1), "colour": rng.choice(["red", "blue", "green"], 120)}
    )
    frame["verdict"] = np.where((frame.length > 50) | (frame.colour == "red"), "=keep()", "toss")
    frame.to_csv("parts.csv", index=False)
    return frame


def test_compare_wine(cli):
    run = cli(
        "compare",
        "wine",
        "--json",
        "--jobs",
        1,
        "--set",
        "synaptic.published:steps=20000",
        "--folds",
        3,
        "--report",
        "wine.html",
    )
    models = {model["name"]: model for model in json.loads(run.out)["models"]}
    assert list(models) == [
        "synaptic.network",
        "synaptic.published",
        "constructive.network",
        "constructive.published",
        "mlp",
        "linear_model",
        "mlp_lbfgs",
    ]
    for name in ("synaptic.network", "constructive.network"):
        assert models[name]["score"] >= 0.92
        assert models[name]["compiled"]
    assert (models["synaptic.published"]["steps"], models["mlp"]["parameters"]) == (20_000, 343)
    assert "178 rows, 13 features" in run.err


@pytest.mark.parametrize(
    "arguments", [["banknote_authentication.csv"], ["penguins.csv", "--target", "species"]]
)
def test_compare_on_real_tables(cli, shared_data, arguments):
    run = cli(
        "compare",
        shared_data / "tabular" / arguments[0],
        *arguments[1:],
        "--models",
        "synaptic,constructive",
        "--json",
        "--jobs",
        1,
    )
    assert [model["score"] >= 0.92 for model in json.loads(run.out)["models"]] == [True, True]


def test_compare_on_a_test_file_and_on_a_regression(cli, table):
    table.tail(30)[["verdict", "colour", "length"]].to_csv("test.csv", index=False, sep=";", decimal=",")
    (tree,) = json.loads(
        cli("compare", "parts.csv", "--test", "test.csv", "--models", "tree", "--json", "--jobs", 1).out
    )["models"]
    assert (tree["fold_scores"], np.sum(tree["confusion"]), tree["p_value"]) == ([1.0], 30, None)
    run = cli(
        "compare",
        "parts.csv",
        "--target",
        "length",
        "--models",
        "synaptic,linear_model",
        "--jobs",
        1,
        "--report",
        "r.html",
    )
    assert (run.status, "r2" in run.out, "(regression)" in run.err) == (0, True, True)


def test_one_model_with_two_settings(cli):
    settings = (
        "--set",
        "a:steps=0",
        "--set",
        "b:visiting=tsallis(q=1.5, limit=none)",
        "--set",
        "b:hidden_layer_sizes=(3,)",
    )
    first, second = json.loads(
        cli("compare", "parts.csv", "--models", "a=synaptic,b=synaptic", *settings, "--jobs", 1, "--json").out
    )["models"]
    assert (first["name"], first["steps"], second["name"], second["hidden_units"]) == ("a", 0, "b", 3)


def test_fit_reports_the_metric_that_it_trains_on(cli):
    fitted = cli("fit", "parts.csv", "--set", "cost=f1_macro", "--folds", "0", "-o", "model.json")
    assert "Training f1_macro" in fitted.out


def test_predict_scores_against_a_named_column(cli, table):
    cli("fit", "parts.csv", "--folds", 0, "-o", "model.json")
    truth = table.verdict.to_numpy().copy()
    truth[:7] = "toss"
    table.assign(verdict=[None, *truth[1:]]).to_csv("new.csv", index=False)
    is_right = (ma.load("model.json").predict(table) == truth)[1:]
    found = json.loads(cli("predict", "model.json", "new.csv", "--target", "Verdict", "--json").out)
    assert (found["rows"], found["score"]) == (len(table) - 1, pytest.approx(is_right.mean()))
    assert found["recall"]["toss"] == pytest.approx(is_right[truth[1:] == "toss"].mean())
    assert "Did you mean" in cli("predict", "model.json", "new.csv", "--target", "verdit").err

    cli("fit", "parts.csv", "--target", "length", "--model", "linear_model", "--folds", 0, "-o", "line.json")
    r2 = ma.load("line.json").score(table, table.length)
    assert f"r2 is {r2:.3f}." in cli("predict", "line.json", "parts.csv", "--target", "length").err


def test_fit_and_predict(cli, table):
    fitted = cli("fit", "parts.csv", "-o", "model.json")
    assert "Validation accuracy: 0.9" in fitted.out or "Validation accuracy: 1.0" in fitted.out
    table[["colour", "length"]].rename(columns=str.upper).to_csv("new.tsv", sep="\t", index=False)
    table[["length", "colour"]].to_csv("bare.csv", header=False, index=False)
    expected = ma.load("model.json").predict(table)
    for name in ("parts.csv", "new.tsv", "bare.csv"):
        printed = pd.read_csv(io.StringIO(cli("predict", "model.json", name, "--probabilities").out))
        assert list(printed) == ["prediction", "probability_=keep()", "probability_toss"]
        assert printed.prediction.tolist() == [label.replace("=", "'=") for label in expected]
    assert (
        json.loads(cli("predict", "model.json", "new.tsv", "--json").out)["prediction"] == expected.tolist()
    )
    table[["length", "verdict"]].to_csv("short.csv", index=False)
    assert "no column 'colour'" in cli("predict", "model.json", "short.csv").err


def test_solve(cli, tmp_path):
    (tmp_path / "square.TSP").write_text(SQUARE)
    (tmp_path / "ring").write_text("4 4\n1 2 1\n2 3 1\n3 4 1\n4 1 1\n")
    (tmp_path / "qubo.toml").write_text(QUBO)
    (tmp_path / "tour.toml").write_text('problem = { use = "graphs.tsp", source = "square.TSP" }')
    for arguments, cost in (
        (["square.TSP", "--plot", "tour.png"], 14),
        (["tour.toml", "--chains", 2, "--checkpoint", "run"], 14),
        (["ring", "--as", "graphs.max_cut"], -4),
        (["qubo.toml"], -12),
    ):
        assert json.loads(cli("solve", *arguments, "--steps", "1e4", "--json").out)["cost"] == cost
    assert cli("solve", "qubo.toml", "--steps", 500).out.endswith("[0, 1, 1]\n")
    sides = cli("solve", "ring", "--as", "graphs.max_cut", "--steps", 1e4).out.splitlines()[-2:]
    assert [side.partition(": ")[0] for side in sides] == ["0 (2 of 4)", "1 (2 of 4)"]
    assert {side.partition(": ")[2] for side in sides} == {"1, 3", "2, 4"}
    assert (tmp_path / "tour.png").stat().st_size > 10_000


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("space = ", "line 1|end of document"),
        ("", "needs a space"),
        (QUBO + "mooves = []", "Did you mean 'moves'"),
        (QUBO.replace('"graphs.qubo"', "\"__import__('os').system\""), "no plugin named"),
        (QUBO.replace("size = 3", "size = 4"), "3"),
        (QUBO.replace("size = 3", 'size = "3"'), "whole number"),
        (QUBO + "start = [0, 2, 1]", "only 0 and 1"),
        ("space = " + "[" * 5000, "nests more than"),
        ('problem = { use = "toml", source = "bad.toml" }', "cannot read another"),
    ],
    ids=range(9),
)
def test_bad_toml(cli, tmp_path, content, complaint):
    (tmp_path / "bad.toml").write_text(content)
    with pytest.raises(ma.MetannealError, match=complaint):
        ma.use("toml", source="bad.toml")
    assert cli("solve", "bad.toml").status == 2


VALUES = [
    "0",
    "-1",
    "2.5",
    "nan",
    "true",
    '"x"',
    "[]",
    "[[1], [2, 3]]",
    "{}",
    "{ use = 3 }",
    '"fast"',
    "1979-05-27",
    "1e99",
]
PLACES = [
    "3 }",
    '"discrete.flip"',
    "[[-1, 3, 0], [0, -2, 0], [0, 0, -4]]",
    "2 }",
    '"graphs.qubo"',
    '["discrete.flip"]',
]


# The QUBO ranges from -6 to 0, and is multiplied by its weight, which is 2 unless it is replaced.
SENSIBLE = {
    "-1": {"2 }": 0},
    "2.5": {"2 }": -15},
    "1e99": {"2 }": -6e99},
    "{}": {"constraints": -12},
    '"fast"': {"schedule": -12},
}


@pytest.mark.parametrize("value", VALUES)
def test_a_value_in_toml_is_read_where_it_makes_sense_and_refused_elsewhere(tmp_path, value):
    edited = {place: QUBO.replace(place, value + " }" * place.endswith("}")) for place in PLACES}
    edited |= {key: f"{key} = {value}\n{QUBO}" for key in ("start", "constraints", "schedule", "problem")}
    costs = {}
    for place, content in edited.items():
        (tmp_path / "odd.toml").write_text(content)
        with suppress(ma.MetannealError):
            costs[place] = ma.anneal(ma.use("toml", source="odd.toml"), steps=200, check=True, seed=0).cost
    assert costs == pytest.approx(SENSIBLE.get(value, {}))


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("compare whine", "Did you mean 'wine'"),
        ("compare absent.csv", "no file absent.csv"),
        ("compare .", "Could not read"),
        ("compare parts.csv --target verdikt", "Did you mean 'verdict'"),
        ("compare parts.csv --set steps=3", "MODEL:KEY=VALUE"),
        ("compare parts.csv --models synaptic --set synaptic:stepz=3", "Did you mean 'steps'"),
        ("compare parts.csv --models synaptic --set synaptic:steps=-3 --jobs 1", "at least 0"),
        ("compare parts.csv --set mlp:alpha=1 --set mlp:alpha=2", "twice"),
        ("compare parts.csv --set mlp:alpha=os.system(command=1)", "no plugin named"),
        ("compare parts.csv --folds 3 --test parts.csv", "not both"),
        ("compare parts.csv --report absent/page.html", "no folder"),
        ("compare parts.csv --target length --models constructive", "does not support regression"),
        ("compare parts.csv --encoding klingon", "klingon"),
        ("fit parts.csv -o parts.csv", "also an input"),
        ("fit parts.csv --model forest -o model.json", "not a network"),
        ("predict parts.csv parts.csv", "parts.csv"),
        ("solve parts.csv", "--as with one of"),
        ("solve parts.csv --plot run.doc", ".png, .svg or .pdf"),
        ("plugins graph", "Did you mean 'graphs'"),
        ("reproduce tabel4", "synaptic.table4"),
        ("compar", "No such command"),
    ],
)
def test_mistakes_exit_with_2(cli, arguments, complaint):
    run = cli(*arguments.split())
    assert (run.status, run.out) == (2, "")
    assert complaint in run.err


def test_ctrl_c_exits_with_130_and_prints_the_best(tmp_path):
    (tmp_path / "qubo.toml").write_text(QUBO)
    command = [
        sys.executable,
        "-m",
        "metanneal",
        "solve",
        "qubo.toml",
        "--seconds",
        "600",
        "--json",
        "--checkpoint",
        "run",
    ]
    listen = lambda: signal.signal(signal.SIGINT, signal.default_int_handler)  # noqa: E731
    with subprocess.Popen(command, stdout=-1, stderr=-1, text=True, preexec_fn=listen) as process:
        while process.poll() is None and not (tmp_path / "run").exists():
            time.sleep(0.05)
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate()
    assert (process.returncode, json.loads(out)["stop_reason"]) == (130, "interrupted")
    assert "Traceback" not in err


def test_plugins_lists_parts_and_parameters(cli):
    listing = cli("plugins", "discrete").out
    assert "discrete.choices(size, options)" in listing
    assert "gaussian(scale=1.0)" in cli("plugins", "core").out


def test_reproduce(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("metanneal_synaptic.experiments.protocol.QUICK_STEPS", 12)  # No score is tested.
    assert "synaptic.table4" in cli("reproduce").out
    # Each of the thesis's variants would take seconds to compile, for those few steps.
    why_not = Kernels._why_not_compilable
    monkeypatch.setattr(
        Kernels,
        "_why_not_compilable",
        lambda own, seen: "short" if own.settings.steps == 12 else why_not(own, seen),
    )
    run = cli("reproduce", "--quick", "--report", "all.html", "--json", "--jobs", 1)
    experiments = {each["name"]: each for each in json.loads(run.out)["experiments"]}
    assert experiments["synaptic.table4"]["tables"][0]["rows"][0][:3] == ["wine", "Gaussian", "0.005"]
    assert all(each["tables"] for each in experiments.values())
    page = (tmp_path / "all.html").read_text()
    assert "not the published protocol" in page
    assert page.count("<img") >= 11


@pytest.mark.parametrize(("label", "written"), [("a\ud800", "a\\ud800"), ('a,"b"\r', '"a,""b""\r"')])
def test_predict_writes_any_label(cli, tmp_path, label, written):
    table = TrainingSet.from_table([[0.0], [1.0]], np.array([label, "z"], object))
    ma.save(table.network([Layer([[1.0]], [0.0])]), "odd.json")
    (tmp_path / "rows.csv").write_text("x0\n0\n1\n")
    assert cli("predict", "odd.json", "rows.csv").out == f"prediction\n{written}\nz\n"
    assert cli("predict", "odd.json", "rows.csv", "--probabilities").status == 0
