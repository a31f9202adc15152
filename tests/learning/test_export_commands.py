import json

import pytest

import metanneal as ma
from metanneal.cli import run
from metanneal.learning.exporters.c import CHeader


@pytest.fixture(autouse=True)
def files(build, table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    network = build.named("ternary")
    ma.save(network, "model.json")
    table.iloc[:, ::-1].assign(kind=network.predict(table)).to_csv("data.csv", index=False)


@pytest.mark.usefixtures("compiler")
@pytest.mark.parametrize("to", ["c", "ONNX"])
def test_export_verifies(to, capsys, tmp_path):
    assert run(f"export model.json --to {to} --name pets -o pets.out --verify data.csv".split()) == 0
    assert "Python's label on all 400 rows" in capsys.readouterr().out
    assert b"pets" in (tmp_path / "pets.out").read_bytes()


@pytest.mark.usefixtures("compiler")
def test_a_failed_verification_is_an_error_and_leaves_the_good_header(capsys, monkeypatch, tmp_path):
    for name in ("first", "good"):
        assert run(["export", "model.json", "--to", "c", "-o", "m.h", "--name", name]) == 0
    capsys.readouterr()
    monkeypatch.setattr(CHeader, "run", lambda self, content, network, name, features: 0 * features[:, 0])
    assert run(["export", "model.json", "--to", "c", "-o", "m.h", "--verify", "data.csv", "--json"]) == 2
    printed = capsys.readouterr()
    assert f"differs from Python on {json.loads(printed.out)['differing']} of 400 rows" in printed.err
    assert json.loads(printed.out)["file"] is None
    assert "good_predict" in (tmp_path / "m.h").read_text()


def test_export_passes_settings_on(tmp_path):
    assert run(["export", "model.json", "--to", "c", "-o", "m.h", "--set", "arithmetic=float"]) == 0
    assert "typedef float model_real" in (tmp_path / "m.h").read_text()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("export model.json --to c -o model.json", "also an input"),
        ("export model.json --to java -o m.h", "no 'java' among the exporters"),
        ("export model.json --to c -o m.h --set speed=1", "no parameter 'speed'"),
        ("export model.json --to c -o m.h --set inputs=int16", "no record of its training data"),
        ("export data.csv --to c -o m.h", "not a model file"),
        ("explain model.json --target kind", "--data"),
        ("explain model.json --data data.csv --target colour", "'colour' is one of the model's features"),
        ("explain model.json --plot picture.txt", "has no known image format"),
    ],
)
def test_mistakes_are_named(command, message, capsys):
    assert run(command.split()) == 2
    assert message in capsys.readouterr().err


def test_explain_prints_text_json_and_a_picture(capsys, tmp_path):
    assert run(["explain", "model.json", "--data", "data.csv", "--plot", "picture.png"]) == 0
    assert "% of the rows" in capsys.readouterr().out
    assert (tmp_path / "picture.png").read_bytes().startswith(b"\x89PNG")
    assert run(["explain", "model.json", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["parameters"] == ma.load("model.json").n_parameters_


def test_explain_leaves_out_the_rows_that_have_no_target(table, build):
    kinds = build.named("ternary").predict(table)
    table.assign(kind=[None, *kinds[1:]]).to_csv("gaps.csv", index=False)
    assert run(["explain", "model.json", "--data", "gaps.csv", "--target", "kind"]) == 0
