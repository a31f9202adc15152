import json
import subprocess
import sys
import textwrap

import pytest

import metanneal as ma
from metanneal.parts import Visiting, resolve

GOOD = """
import metanneal

@metanneal.hookimpl
def metanneal_costs():
    return {"distance": lambda goal=0: lambda state: abs(state.sum() - goal)}
"""


def python(program, folder=None):
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(program)], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def install(folder, name, source):
    (folder / f"{name}_plugin.py").write_text(source)
    info = folder / f"{name}-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[metanneal]\n{name} = {name}_plugin\n")


def test_an_outside_reader_keeps_a_suffix_that_a_shipped_reader_also_has(tmp_path):
    reader = """
        import metanneal as ma

        def count(source):
            return ma.Problem(space=ma.use("discrete.bits", size=3), cost=lambda bits: 7 + bits.sum())

        count.suffixes = (".dat",)

        @ma.hookimpl
        def metanneal_readers():
            return {"count": count}
    """
    install(tmp_path, "acme", textwrap.dedent(reader))
    (tmp_path / "own.dat").write_text("not QAPLIB")
    program = "import metanneal.cli; metanneal.cli.run(['solve', 'own.dat', '--steps', '200', '--json'])"
    assert json.loads(python(program, tmp_path))["cost"] == 7


def test_broken_plugins_are_reported_and_break_nothing_else(tmp_path):
    install(tmp_path, "acme", GOOD)
    install(tmp_path, "aborted", "import not_installed_anywhere")
    install(tmp_path, "misspelt", GOOD.replace("metanneal_costs", "metanneal_cost"))
    install(tmp_path, "undecorated", GOOD.replace("@metanneal.hookimpl", ""))
    program = """
        import metanneal as ma, metanneal.cli
        problem = ma.Problem(space=ma.use("discrete.bits", size=9), cost=ma.use("acme.distance", goal=3))
        assert ma.anneal(problem, steps=500).state.sum() == 3
        assert metanneal.cli.run(["plugins", "--json"]) == 0
    """
    plugins = {each["name"]: each for each in json.loads(python(program, tmp_path))["plugins"]}
    assert plugins["acme"]["parts"] == [
        {"name": "acme.distance", "kind": "costs", "summary": "", "parameters": {"goal": "0"}}
    ]
    assert "not_installed_anywhere" in plugins["aborted"]["error"]
    assert "Did you mean 'metanneal_costs'" in plugins["misspelt"]["error"]
    assert "lacks the decorator" in plugins["undecorated"]["error"]
    assert plugins["synaptic"]["error"] is None


@pytest.mark.parametrize(
    ("program", "absent"),
    [
        ("metanneal.cli.run(['--help'])", "numpy numba sklearn matplotlib pandas metanneal_discrete"),
        ("metanneal.use('discrete.swap'); metanneal.use('fast')", "numba sklearn pandas metanneal_synaptic"),
        ("metanneal.use('synaptic.margin'); metanneal.use('constructive.swap')", "sklearn pandas matplotlib"),
    ],
)
def test_only_what_is_needed_is_imported(program, absent):
    loaded = (
        python(f"import sys, metanneal, metanneal.cli; {program}; print(*sys.modules)")
        .splitlines()[-1]
        .split()
    )
    assert not set(loaded) & set(absent.split())


@pytest.mark.parametrize(
    ("name", "parameters", "complaint"),
    [
        ("discrete.permutaton", {}, "Did you mean 'discrete.permutation'"),
        ("discreet.bits", {}, "Did you mean 'discrete'"),
        ("reverse", {}, "'discrete.reverse'"),
        ("Geometric", {}, "Did you mean 'geometric'"),
        ("discrete.bits", {"sise": 3}, "Did you mean 'size'"),
        ("discrete.bits", {}, "needs size"),
        ("discrete.bits", {"size": 0}, "size must be at least 1"),
        ("mlp", {"alfa": 1}, "Did you mean 'alpha'"),
        ("synaptic.published", {"visting": "cauchy"}, "Did you mean 'visiting'"),
    ],
)
def test_mistakes_get_the_nearest_matches(name, parameters, complaint):
    with pytest.raises(ma.MetannealError, match=complaint):
        ma.use(name, **parameters)


def test_a_notebook_registers_and_redefines_a_plugin_with_its_own_kind(monkeypatch):
    monkeypatch.setattr("metanneal.registry.plugins._registered", {})
    for answer in (1, 2):

        class Plugin:
            @ma.hookspec
            @ma.hookimpl
            def metanneal_oracles(self):
                return {"delphi": lambda answer=answer: answer}  # noqa: B023

        ma.register("notebook", Plugin())
        assert ma.use("notebook.delphi") == answer
    with pytest.raises(ma.MetannealError, match="installed already"):
        ma.register("discrete", Plugin())


@pytest.mark.parametrize("given", [3, Visiting, ma.use("metropolis")])
def test_resolve_refuses_what_is_not_of_the_expected_class(given):
    assert isinstance(resolve("cauchy", "visiting", Visiting), Visiting)
    with pytest.raises(TypeError, match="is not one of the visiting"):
        resolve(given, "visiting", Visiting)
