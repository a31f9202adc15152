"""What a run says and returns when its time is gone. A clock that leaps ahead stands in for slow work."""

import itertools

import numpy as np
import pytest

import metanneal as ma
from metanneal.errors import MetannealWarning
from metanneal_constructive.outputs import Cells, Pocket, Softmax
from metanneal_graphs import tsp


def test_a_run_whose_set_up_took_all_the_time_says_so(monkeypatch):
    monkeypatch.setattr("metanneal.engine.chains.coordinator.clock", itertools.count(0, 3).__next__)
    with pytest.warns(MetannealWarning, match="left none of seconds=1"):
        result = ma.anneal(tsp(points=np.random.default_rng(0).random((400, 2))), seconds=1, seed=0)
    assert (result.steps, "this is the starting state" in result.summary()) == (0, True)
    assert result.cost < 25  # A random order would cost about 200.


@pytest.mark.parametrize("trainer", [Softmax(), Pocket(steps=10**8)], ids=["softmax", "pocket"])
def test_a_late_output_layer_settles_for_a_rough_fit(trainer, monkeypatch):
    rng = np.random.default_rng(0)
    targets = rng.integers(8, size=400)
    cells = Cells.merging(
        (rng.random((8, 30)) < 0.5)[targets] ^ (rng.random((400, 30)) < 0.1), targets, np.ones(400)
    )
    monkeypatch.setattr("metanneal_constructive.outputs.clock", itertools.count().__next__)
    with pytest.warns(MetannealWarning, match="cut short the training of the output layer"):
        votes, _ = trainer.train(cells._replace(deadline=0))
    assert np.mean((cells.outputs @ votes).argmax(axis=1) == cells.targets) > 0.9
