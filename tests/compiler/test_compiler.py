import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
import pytest

import metanneal as ma
from metanneal.compiler import CannotCompileError
from metanneal.errors import MetannealWarning
from metanneal.parts import Alike, CompiledApart, Cost, Random, compiled, simd

PLUGIN = """
from typing import NamedTuple
import metanneal as ma
from metanneal.parts import Cost
import helper

class Kernel(NamedTuple):
    def evaluate(self, state):
        return helper.floor() + state[0]

class Floor(Cost):
    def kernel(self, setup):
        return Kernel()

def run():
    result = ma.anneal(ma.Problem(space=ma.use("discrete.bits", size=1), moves="discrete.flip", cost=Floor()), 20)
    return result.cost, result.compiled
"""
PROGRAM = "import logging, plugin; logging.basicConfig(level='INFO'); print(*plugin.run())"


def launch(folder, program=PROGRAM, **environment):
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(folder / "cache"), **environment}
    return subprocess.Popen(
        [sys.executable, "-B", "-c", program], cwd=folder, env=environment, stdout=-1, stderr=-1, text=True
    )


def outcome(process):
    out, err = process.communicate()
    assert process.returncode == 0, err
    return out.strip(), "Compiling" in err


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "plugin.py").write_text(PLUGIN)
    (tmp_path / "helper.py").write_text("LEVEL = 1.0\ndef floor():\n    return LEVEL\n")
    return tmp_path


def test_one_of_two_compiles_a_third_loads_and_an_edit_recompiles(folder):
    both = [launch(folder), launch(folder)]
    outs, errors = zip(*[each.communicate() for each in both], strict=True)
    assert outs == ("1.0 True\n",) * 2
    assert "".join(errors).count("Compiling Loop.run.") == 1
    assert outcome(launch(folder)) == ("1.0 True", False)
    (folder / "helper.py").write_text("LEVEL = 2.0\ndef floor():\n    return LEVEL\n")
    assert outcome(launch(folder)) == ("2.0 True", True)


HELPER = """
import logging, numpy as np
from metanneal.parts import compiled, simd
logging.basicConfig(level="INFO")
try:
    print(compiled(lambda values: values[2])(np.arange(3)[:2]))
except IndexError:
    print("out of bounds")
"""


def test_cached_code_does_not_outlive_a_change_of_bounds_checking(folder):
    assert outcome(launch(folder, HELPER, NUMBA_BOUNDSCHECK="0")) == ("2", True)
    assert outcome(launch(folder, HELPER, NUMBA_BOUNDSCHECK="1")) == ("out of bounds", True)
    assert outcome(launch(folder, HELPER, NUMBA_BOUNDSCHECK="1")) == ("out of bounds", False)


def test_another_installation_loads_code_that_needs_numbas_run_time_library(folder):
    program = HELPER + "print(compiled(lambda size: np.ones(size).sum() + (hash('a') == hash('b')))(3))"
    program += "\ncompiled(lambda size: print(np.ptp(np.arange(size)) / 2))(3)"
    assert outcome(launch(folder, program)) == ("2\n3.0\n1.0", True)
    shutil.copytree(Path(ma.__file__).parent, folder / "metanneal")
    program += f"\nassert compiled.__code__.co_filename.startswith({str(folder.resolve())!r})"
    assert outcome(launch(folder, program)) == ("2\n3.0\n1.0", False)


VECTORS = "print(compiled(lambda value: simd.total(simd.filled(value)))(2.0))"


def rectified_sum(matrix):
    values = 2 * simd.load(matrix, 0, 3) - simd.load(matrix, 1, 0) / 4
    simd.store(matrix, 1, 16, simd.if_above(values, 0.0, values, simd.filled(0.5)))
    return simd.total(simd.load(matrix, 1, 16))


@pytest.mark.parametrize("function", [rectified_sum, compiled(rectified_sum)])
def test_vectors_agree_with_numpy(function):
    matrix = simd.aligned_zeros(2, 32)
    matrix[:] = np.random.default_rng(0).normal(size=(2, 32))
    values = 2 * matrix[0, 3:19] - matrix[1, :16] / 4
    expected = np.where(values > 0, values, 0.5)
    assert function(matrix) == pytest.approx(expected.sum(), rel=1e-5)
    np.testing.assert_allclose(matrix[1, 16:], expected, rtol=1e-5)


def draws_and_logs(streams, draws, logs):
    for line in range(len(draws)):
        simd.store(draws, line, 0, simd.uniform_wide(streams))
        simd.store(logs, line, 0, simd.log(simd.load_wide(logs, line, 0)))


@pytest.mark.parametrize("function", [draws_and_logs, compiled(draws_and_logs)])
def test_wide_draws_follow_xoroshiro_and_logarithms_follow_numpy(function):
    streams, draws = simd.random_streams(np.random.default_rng(0)), np.zeros((200, simd.WIDE))
    values = np.geomspace(2.0**-32, 2.0**32, draws.size, dtype=np.float32).reshape(draws.shape)
    (first, second), logs = streams[:, 5].tolist(), values.copy()
    function(streams, draws, logs)
    np.testing.assert_allclose(logs, np.log(values, dtype=float), rtol=2e-7, atol=2e-6)
    for pair in draws[:, 10:12]:
        high, low = divmod((first + second) % 2**64, 2**32)
        np.testing.assert_allclose(pair, (np.array([low, high]) + 0.5) / 2**32, rtol=2e-7, atol=2**-32)
        second ^= first
        first = ((first << 24 | first >> 40) ^ second ^ second << 16) % 2**64
        second = (second << 37 | second >> 27) % 2**64


@pytest.mark.parametrize(
    "change",
    [
        "del numba.core.extending._Intrinsic",
        "numba.core.compiler.Compiler = type('Compiler', (), {})",
        "del numba.extending.type_callable",
    ],
)
def test_a_future_numba_with_other_internals_runs_interpreted_and_names_the_mend(folder, change):
    future = f"import numba; numba.version_info = numba.version_info._replace(short=(9, 0)); {change}\n"
    process = launch(folder, f"{future}{HELPER}\n{VECTORS}\n{PROGRAM}")
    out, err = process.communicate()
    assert out.splitlines() == ["out of bounds", "32.0", "1.0 False"], err
    assert err.count('pip install "numba<0.') == 2
    assert "Traceback" not in err


@pytest.mark.parametrize(
    ("options", "is_compiled"), [({"nopython": True}, True), ({"forceobj": True}, False)]
)
def test_a_jitted_cost_may_have_defaults(options, is_compiled):
    @numba.jit(**options)
    def cost(state, floor=3.0, unused=None):
        return floor + state.sum()

    problem = ma.Problem(space=ma.use("discrete.bits", size=4), moves="discrete.flip", cost=cost)
    result = ma.anneal(problem, 200, seed=0)
    assert (result.cost, result.compiled) == (3, is_compiled)


def test_it_runs_with_numba_switched_off(folder):
    assert outcome(launch(folder, NUMBA_DISABLE_JIT="1")) == ("1.0 False", False)


def test_a_helper_redefined_in_a_notebook_is_recompiled():
    cell = {"__name__": "__main__"}
    exec(PLUGIN.replace("import helper", "").replace("helper.", ""), cell)
    for level in (3.0, 4.0, 3.0):
        exec(f"def floor(): return {level}", cell)
        assert cell["run"]() == (level, True)


def test_a_compiled_helper_follows_its_constants():
    table = np.array([1.0])

    @compiled
    def first(scale):
        return table[0] * scale

    assert first(2.0) == 2
    table[0] = 5
    assert first(2.0) == 10


def fibonacci(index):
    return index if index < 2 else fibonacci(index - 1) + fibonacci(index - 2)


def test_helpers_may_recurse_and_print(capfd):
    @compiled
    def announce(index):
        print("number", index)
        return fibonacci(index)

    assert announce(10) == 55
    assert capfd.readouterr().out == "number 10\n"


def test_a_kernel_that_numba_refuses_runs_interpreted_and_says_where():
    class Kernel(NamedTuple):
        def evaluate(self, state):
            return len(json.dumps(state.tolist()))

    class Odd(Cost):
        def kernel(self, setup):
            return Kernel()

    with pytest.warns(MetannealWarning, match="test_compiler.py") as warned:
        result = ma.anneal(
            ma.Problem(space=ma.use("discrete.bits", size=1), moves="discrete.flip", cost=Odd()), 20
        )
    assert not result.compiled
    assert result.cost == len("[0]")
    assert str(warned[0].message).count("\n") < 40


class Scale(NamedTuple):
    factor: float

    def apply(self, values, rng):
        values *= self.factor


class AddDraw(NamedTuple):
    def apply(self, values, rng):
        values[0] += rng.uniform()


@compiled
def apply_each(methods, values, rng):
    for number in range(len(methods)):
        methods[number](values, rng)


def test_alike_methods_are_called_by_address_with_arrays_and_kernels():
    values, words = np.ones(2), np.arange(1, 5, dtype=np.uint64) * 2**40
    draw, rng = Random(words.copy()).uniform(), Random(words)
    kernels = Scale(3.0), AddDraw(), Scale(2.0)
    apply_each(Alike(CompiledApart(each.apply, values, rng) for each in kernels), values, rng)
    assert draw > 0
    assert values.tolist() == [2 * (3 + draw), 6]
    with pytest.raises(CannotCompileError, match="same types"):
        apply_each(Alike(each.apply for each in kernels), values, rng)
