import shutil
from pathlib import Path
from types import SimpleNamespace

import numba
import numpy as np
import pytest
from hypothesis import settings

import metanneal as ma
import metanneal.cli

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """Public data sets that are kept beside the checkout. Tests that need them skip without."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the shared data sets are absent")
    return folder


@numba.njit
def _attacks(columns):
    count = 0
    for row in range(len(columns)):
        for other in range(row):
            count += abs(columns[row] - columns[other]) == row - other
    return count


@pytest.fixture(scope="session")
def queens():
    """Builds the n-queens problem: compiled, or with the same cost as a Python function."""

    def build(size=12, compiled=True):
        space = ma.use("discrete.permutation", size=size)
        return ma.Problem(space=space, moves="discrete.swap", cost=_attacks if compiled else _attacks.py_func)

    return build


@pytest.fixture(scope="session")
def assert_same_run():
    def check(one, other):
        assert len(one.chains) == len(other.chains)
        for first, second in zip(one.chains, other.chains, strict=True):
            assert (first.cost, first.steps, first.moves) == (second.cost, second.steps, second.moves)
            np.testing.assert_array_equal(first.state, second.state)
            for column in ("step", "temperature", "cost", "best_cost", "acceptance"):
                np.testing.assert_array_equal(getattr(first.trace, column), getattr(second.trace, column))

    return check


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, and returns its status and output."""

    def run(*arguments):
        status = metanneal.cli.run([str(each) for each in arguments])
        out, err = capsys.readouterr()
        assert "Traceback" not in err
        return SimpleNamespace(status=status, out=out, err=err)

    return run


@pytest.fixture(scope="session")
def compiler():
    return shutil.which("cc") or pytest.skip("there is no C compiler")


@pytest.fixture
def interpreted(monkeypatch):
    """For small problems, which take longer to compile than to search in Python."""
    monkeypatch.setattr("metanneal.engine.chains.builder.jit_is_disabled", lambda: True)
