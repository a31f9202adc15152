import re
import subprocess
import sys

import attrs
import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import metanneal as ma
from metanneal.learning.exporters import verify


class Constant:
    def write(self, network, name):
        return f"{name} has {network.n_parameters} parameters"

    def run(self, content, network, name, features):
        return np.zeros(len(features))


def test_a_plugin_adds_an_exporter(build):
    class Plugin:
        @ma.hookimpl
        def metanneal_exporters(self):
            return {"constant": Constant}

    ma.register("export_test", Plugin())
    assert ma.export(build.named("float"), "export_test.constant", name="pets") == "pets has 69 parameters"


def test_verifying_finds_the_rows_that_differ(build, table):
    network = build.named("float")
    verdict = verify(network, Constant(), table)
    assert not verdict
    assert verdict.differing == tuple(np.flatnonzero(network.predict(table) != "cat"))
    assert verdict.lost_to_rounding == 0
    assert len(verify(build.named("regression"), Constant(), table).differing) == len(table)


def test_a_regression_that_answers_nan_does_not_pass(build, table):
    class Broken(Constant):
        def run(self, content, network, name, features):
            return np.full(len(features), np.nan)

    assert not verify(build.named("regression"), Broken(), table)


@pytest.mark.parametrize("to", ["c", "onnx"])
def test_a_graph_is_refused_by_name(build, to, tmp_path):
    with pytest.raises(ma.MetannealError, match=r"does not support a GraphLayer.*hidden_layer_sizes"):
        ma.export(build.named("graph"), to, tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["", "2x", "a b", "a;", "é", "_a", "a\n", "a" * 41, None])
def test_a_name_must_be_an_identifier(build, name):
    with pytest.raises(ma.MetannealError, match="not a valid name"):
        ma.export(build.named("float"), "c", name=name)


def test_wrong_formats_and_options_are_refused(build):
    network = build.named("float")
    with pytest.raises(ma.MetannealError, match="Did you mean 'onnx'"):
        ma.export(network, "onx")
    with pytest.raises(ma.MetannealError, match="not an exporter"):
        ma.export(network, attrs)
    with pytest.raises(ma.MetannealError, match="no arithmetic 'exact'"):
        ma.use("c", arithmetic="exact")


def test_looking_up_exporters_loads_nothing_heavy():
    code = "import metanneal as ma, sys; ma.use('c'); ma.use('onnx'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sklearn", "pandas", "onnx", "jinja2", "matplotlib"} & set(loaded)


@pytest.mark.usefixtures("interpreted")
def test_a_pipeline_is_told_what_can_be_exported():
    pipeline = make_pipeline(StandardScaler(), ma.use("synaptic.network", steps=0)).fit([[0], [1]], [0, 1])
    with pytest.raises(ma.MetannealError, match=r"pipeline\[-1\]"):
        ma.export(pipeline, "c")
    assert "_predict" in ma.export(pipeline[-1], "c")


@pytest.mark.parametrize("path", [r"C:\msys64\bin\gcc.exe", r"\\server\tools\cc.exe"])
def test_a_windows_path_in_cc_keeps_its_backslashes(path, monkeypatch):
    monkeypatch.setenv("CC", f"{path} -O1")
    with pytest.raises(ma.MetannealError, match=re.escape(f"Could not run {path}:")):
        ma.verify(ma.use("linear_model").fit([[0], [1]], [0, 1]), "c", [[0]])
