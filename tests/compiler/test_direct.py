"""The direct compiler against the interpreter and NumPy, and what it leaves to numba."""

import gc
import importlib
import itertools
import linecache
import math
import weakref
from typing import Any, NamedTuple

import numba
import numpy as np
import pytest

from metanneal.compiler import CannotCompileError, CompiledApart, compiled, jit_is_disabled, not_inlined
from metanneal.compiler.backend.direct import machine_code
from metanneal.parts import function_kernel, unsigned

pytestmark = pytest.mark.skipif(jit_is_disabled(), reason="needs machine code")

WHOLE = [0, 1, -1, 2, -2, 3, 7, -7, 63, 64, 65, 2**31, 2**53 + 1, 2**63 - 1, -(2**63), -(2**63) + 1]
REAL = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.1,
    0.5,
    -0.5,
    1.5,
    2.5,
    -7.0,
    3.0,
    5e-324,
    1e18,
    1e308,
    np.inf,
    -np.inf,
    np.nan,
]
EDGES = {"b": np.array([False, True]), "i": np.array(WHOLE), "f": np.array(REAL)}


class Job(NamedTuple):
    function: Any
    data: tuple

    def run(self):
        self.function(*self.data)


@compiled
def call(fields):
    return fields[0]()


def generated(source, **names):
    namespace = {"np": np, "math": math, "unsigned": unsigned, "__source__": source, **names}
    exec(source, namespace)
    return namespace["f"]


@pytest.fixture
def by_numba(monkeypatch):
    """The names of the functions that were left to numba."""
    entry, names = importlib.import_module("metanneal.compiler.entry"), []
    compile_for = entry.compile_for

    def recording(function, *rest):
        names.extend({function.__name__} - {"call"})
        return compile_for(function, *rest)

    monkeypatch.setattr(entry, "compile_for", recording)
    return names


def run(function, *data):
    call((CompiledApart(Job(function, data).run, directly=True),))


def results_of(formulas, *columns):
    """Each formula of a and b for each row, as the bits of a real or else as a whole number."""
    loads = "".join(f"        {name} = columns[{at}][row]\n" for at, name in enumerate("ab"[: len(columns)]))
    stores = "".join(
        f"        whole[{at}, row] = real[{at}, row] = {each}\n" for at, each in enumerate(formulas)
    )
    source = f"def f(whole, real, columns):\n    for row in range(whole.shape[1]):\n{loads}{stores}"
    whole, real = (np.zeros((len(formulas), len(columns[0])), dtype) for dtype in (int, float))
    run(generated(source), whole, real, columns)
    return zip(formulas, whole, real, strict=True)


def check_against_numpy(formulas, kinds, is_wanted=lambda *values: True, rounding=0.0):
    rows = [row for row in itertools.product(*(EDGES[kind] for kind in kinds)) if is_wanted(*row)]
    columns = list(map(np.array, zip(*rows, strict=True)))
    for formula, whole, real in results_of(formulas, *columns):
        with np.errstate(all="ignore"):
            expected = eval(formula, {"np": np, **dict(zip("ab", columns, strict=False))})
        if expected.dtype.kind != "f":
            np.testing.assert_array_equal(whole, expected, formula)
            continue
        np.testing.assert_allclose(real, expected, rounding, err_msg=formula)
        if "imum" not in formula:  # NumPy's choice between the two zeros depends on the processor.
            assert (np.signbit(real) == np.signbit(expected))[expected == 0].all(), formula


def called(names, arguments):
    return [f"np.{name}({arguments})" for name in names.split()]


def infix(symbols):
    return [f"a {symbol} b" for symbol in symbols.split()]


@pytest.mark.parametrize("kinds", ["ii", "ff", "if", "fi", "bi", "fb"])
def test_arithmetic_is_numpys_on_edge_values(kinds, by_numba):
    formulas = infix("+ - * / // % < <= > >= == !=") + called(
        "floor_divide remainder minimum maximum", "a, b"
    )
    check_against_numpy(formulas, kinds)
    assert not by_numba


def test_other_functions_are_numpys_on_edge_values(by_numba):
    check_against_numpy(infix("& | ^ << >>"), "ii")
    check_against_numpy(
        infix("& | ^ == <") + called("minimum maximum", "a, b") + ["~a", "np.invert(a)"], "bb"
    )
    check_against_numpy(["a ** b", "np.power(a, b)"], "ii", lambda a, b: b >= 0)
    check_against_numpy(["a ** b", *called("power hypot arctan2", "a, b")], "ff", rounding=1e-15)
    exact = ["-a", "abs(a)", *called("absolute negative square sign sqrt floor ceil rint trunc", "a")]
    exact += called("isnan isfinite float64 bool_", "a")
    rounded = called("exp expm1 log log1p log2 log10 sin cos tan tanh arctan", "a")
    check_against_numpy([*exact, "~a", "np.int64(a).view(np.float64)"], "i")
    check_against_numpy([*exact, "np.float64(a).view(np.int64)"], "f")
    check_against_numpy(["np.int64(a)"], "f", lambda a: abs(a) < 2**63)
    for kind in "if":
        check_against_numpy(rounded, kind, rounding=1e-14)
    assert not by_numba


def test_indices_and_slices_are_pythons(by_numba):
    def f(table, sums, lengths):
        for begin in range(-7, 8):
            for end in range(7, -8, -1):
                lengths[begin, end] = (
                    len(table[begin:end]) + 10 * table[begin:].size + 1000 * len(table[-1, :end])
                )
                for row in table[begin:end]:
                    for value in row[-2:]:
                        sums[begin, end] += value
        sums[-1, 3:5] = 9

    table = np.arange(-5, 10, dtype=np.int8).reshape(5, 3)
    expected, found = np.zeros((2, 2, 15, 15), np.int32)
    f(table, *expected)
    run(f, table, *found)
    np.testing.assert_array_equal(found, expected)
    assert not by_numba


class RandomProgram:
    """Its whole variables are i, j and k, and its real ones x and y. No number grows large."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def one_of(self, *templates, depth):
        text = templates[self.rng.integers(len(templates))]
        for name, make in (("I", self.whole), ("R", self.real), ("B", self.truth)):
            while f"<{name}>" in text:
                text = text.replace(f"<{name}>", make(depth - 1), 1)
        return text

    def whole(self, depth):
        if depth <= 0:
            return self.one_of("i", "j", "k", "3", "(-2)", "0", "whole[-1]", "len(real)", depth=0)
        forms = (
            "(<I> + <I>)",
            "(<I> * <I> % 11)",
            "(<I> // -3)",
            "(<I> - <B>)",
            "min(<I>, <I>, <I>)",
            "(<I> ^ <I>)",
        )
        forms += "(<I> if <B> else <I>)", "(<I> and <I>)", "(<I> or <I> or <I>)", "whole[<I> % 8 - 4]"
        return self.one_of(*forms, "swapped(<I>, <R>)[1]", "int(<R>)", "counted(whole, <I>)", depth=depth)

    def real(self, depth):
        if depth <= 0:
            return self.one_of("x", "y", "0.25", "real[1]", depth=0)
        forms = (
            "(<R> + <I>)",
            "(<R> * <R> % 5)",
            "(<I> / 4)",
            "max(<R>, <R>)",
            "abs(<R>)",
            "(<R> if <I> else <R>)",
        )
        return self.one_of(*forms, "real[unsigned(<I> & 3)]", depth=depth)

    def truth(self, depth):
        forms = "bool(<I> < <R>)", "bool(<I> <= <I> != <I>)", "(not <I>)"
        return self.one_of(*forms, *("(<B> and <B>)", "(<B> or <B>)") * (depth > 0), depth=depth)

    def block(self, depth, in_loop=False):
        lines = []
        for _ in range(self.rng.integers(2, 4)):
            forms = ["i = <I> % 50", "j, k = k, <I> % 9", "x, i = swapped(<I> % 7, <R> % 9)", "y += <R> % 2"]
            forms += ["whole[<I> % 4] += <I> % 5", "k = whole[i % 4] = <I> % 9", "real[j % 4] = <R> % 7"]
            forms += ["if <B>: break", "if <B>: continue"] * in_loop + ["if <I> % 9 == 5: return i + x"]
            lines.append(self.one_of(*forms, depth=3))
            if depth:
                heads = (
                    "if <B>:",
                    "for j in range(<I> % 4):",
                    "for k in whole[<I> % 5 :]:",
                    "while tick(fuel) and <B>:",
                )
                head = self.one_of(*heads, depth=2)
                for each in [head, *["else:"] * (head[0] == "i")]:
                    lines += [
                        each,
                        *(f"    {line}" for line in self.block(depth - 1, in_loop or head[0] != "i")),
                    ]
        return lines

    def source(self):
        body = "\n    ".join(
            ["i, j, k, x, y = 1, 2, 3, 0.5, -1.5", *self.block(2), "return i + j + k + x + y"]
        )
        return f"def g(whole, real, fuel):\n    {body}\ndef f(whole, real, fuel):\n    real[0] = g(whole, real, fuel)\n"


def swapped(first, second):
    return second, first


@not_inlined
def counted(whole, value, step=1):
    """Its effect shows the order in which an expression's parts are evaluated."""
    whole[0] = (whole[0] + step) % 9
    return value


def tick(fuel):
    fuel[0] -= 1
    return fuel[0] > 0


@pytest.mark.parametrize("seed", range(20))
def test_a_random_program_does_what_the_interpreter_does(seed, by_numba):
    function = generated(RandomProgram(seed).source(), swapped=swapped, counted=counted, tick=tick)
    rng = np.random.default_rng(seed)
    for _ in range(10):
        expected = rng.integers(-9, 9, 4), rng.normal(size=4), np.array([20])
        found = [each.copy() for each in expected]
        function(*expected)
        run(function, *found)
        assert [each.tolist() for each in found] == [each.tolist() for each in expected]
    assert not by_numba


def cube_root(value):
    return np.cbrt(value)


def halves_summed(count):
    total = 0
    for _ in range(count):
        total += 0.5
    return total


def refuse_negative(value):
    if value < 0:
        raise ValueError("negative")


def test_only_the_function_outside_the_subset_goes_to_numba(by_numba):
    def f(values):
        refuse_negative(values[0])
        values[0], values[1] = cube_root(values[0]), halves_summed(3)

    values = np.array([27.0, 0.0])
    run(f, values)
    assert values.tolist() == pytest.approx([3, 1.5])
    assert by_numba == ["refuse_negative", "cube_root", "halves_summed"]
    with pytest.raises(ValueError, match="negative"):
        run(f, -values)


def test_a_function_of_arrays_goes_to_numba_with_its_caller(by_numba):
    def f(values):
        values[0] = values.sum()

    values = np.arange(4)
    run(f, values)
    assert (values[0], by_numba) == (6, ["run"])


def test_what_numba_refuses_is_refused():
    values = np.zeros(1)
    values.flags.writeable = False
    with pytest.raises(CannotCompileError):
        run(generated("def f(values):\n    values[0] = 1\n"), values)


def test_a_users_function_gets_arrays_and_may_raise(by_numba):
    @numba.njit
    def weighed(table):
        if table[0, 0] < 0:
            raise ValueError("negative", table[0, 0])
        return table.sum() + 100 * table.T[2, 1] + 1000 * table.size

    def f(function, tables, result):
        result[0] = function.evaluate(tables[1])

    tables, result = np.arange(12).reshape(2, 2, 3), np.zeros(1)
    run(f, function_kernel(weighed, tables[1]), tables, result)
    assert result[0] == 51 + 1100 + 6000
    with pytest.raises(ValueError, match="negative', -6"):
        run(f, function_kernel(weighed, tables[1]), -tables, result)
    assert not by_numba


def test_a_changed_global_or_helper_takes_effect():
    function = generated("def g(): return SIZE\ndef f(values): values[0] = g()\n", SIZE=1)
    values, found = np.zeros(1), []
    for change in ({}, {"SIZE": 2.5}, {"g": generated("def f(): return 7\n")}):
        function.__globals__.update(change)
        run(function, values)
        found.append(values[0])
    assert found == [1, 2.5, 7]


def test_a_file_edited_since_its_import_is_not_believed(tmp_path, monkeypatch):
    path = tmp_path / "edited_since.py"
    path.write_text("def f(values):\n    values[0] = 1\n")
    monkeypatch.syspath_prepend(tmp_path)
    function, values = importlib.import_module("edited_since").f, np.zeros(1)
    path.write_text("def f(values):\n    values[0] = 2\n")
    linecache.checkcache()
    run(function, values)
    assert values[0] == 1


def test_code_is_shared_and_is_freed_once_it_is_old_and_unused():
    def field(number, values):
        return CompiledApart(Job(functions[number], (values,)).run, directly=True)

    def code_of(apart):
        return apart.compiled_form.__self__.entry.code

    functions = [generated(f"def f(values): values[0] = {each}\n") for each in range(machine_code.KEPT + 2)]
    values = np.ones(1)
    held, dropped = field(0, values), weakref.ref(code_of(field(1, values)))
    assert code_of(held) is code_of(field(0, np.ones(5)))
    for number in range(2, len(functions)):
        code_of(field(number, values))
    gc.collect()
    call((held,))
    assert (dropped(), values[0]) == (None, 0)
