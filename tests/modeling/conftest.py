import functools

import pytest

from metanneal_modeling import Model


@pytest.fixture(autouse=True)
def _annealing_alone(monkeypatch):
    """HiGHS would solve these small models before a single step. It has its own tests."""
    monkeypatch.setattr(Model, "solve", functools.partialmethod(Model.solve, exact=False))
