import inspect
import json
import logging
import time

import pytest
from joblib.externals.loky import get_reusable_executor

import metanneal as ma
from metanneal.parts import compiled
from metanneal.registry.plugins import load_plugin


@pytest.fixture(autouse=True)
def _plugins_and_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("metanneal.registry.plugins._registered", {})
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))


def register(name, **jobs):
    class Plugin:
        @ma.hookimpl
        def metanneal_warm_ups(self):
            return jobs

    ma.register(name, Plugin())


def test_what_workers_compiled_is_loaded(cli, tmp_path, caplog):
    factor = time.time()
    double, add = compiled(lambda value: value * factor), compiled(lambda value: value + factor)
    register("acme", double=lambda: double(2.0), add=lambda: add(2.0))
    register("other", never=lambda: 1 / 0)
    get_reusable_executor().shutdown()  # Workers keep the environment that they started with.
    answer = json.loads(cli("warm", "acme", "--jobs", 2, "--json").out)
    get_reusable_executor().shutdown()
    assert (answer["folder"], set(answer["seconds"])) == (
        str(tmp_path / "metanneal"),
        {"acme.double", "acme.add"},
    )
    with caplog.at_level(logging.INFO):
        assert (double(2.0), add(2.0)) == (2 * factor, 2 + factor)
    assert not caplog.records


def test_a_failure_is_reported_after_the_rest_has_run(cli):
    done = []
    register("acme", broken=lambda: 1 / 0, sound=lambda: done.append(True))
    run = cli("warm", "acme", "--jobs", 1)
    assert (run.status, done) == (2, [True])
    assert "acme.broken failed: ZeroDivisionError" in run.err


def test_warm_ups_are_not_parts(cli):
    register("acme", job=print)
    assert json.loads(cli("plugins", "acme", "--json").out)["plugins"][0]["parts"] == []


def test_an_unknown_plugin_and_an_unusable_folder_are_refused(cli, tmp_path):
    assert "Did you mean 'graphs'" in cli("warm", "graph").err
    (tmp_path / "metanneal").touch()
    run = cli("warm", "core")
    assert run.status == 2
    assert "cannot hold the cache" in run.err


@pytest.mark.parametrize(
    "plugin", ["compact", "constructive", "continuous", "discrete", "graphs", "modeling", "synaptic"]
)
def test_a_shipped_plugin_offers_warm_ups(plugin):
    """Running them all takes minutes."""
    jobs = load_plugin(plugin).warm_ups().values()
    assert jobs
    for job in jobs:
        inspect.signature(job).bind()
