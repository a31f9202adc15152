"""docs/reference.md says what is public. A line may be added to public_surface.txt, but none may go."""

import ast
import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import attrs

import metanneal as ma
from metanneal import cli
from metanneal.cli.plugins import _described
from metanneal.registry import hooks

ROOT = Path(__file__).parents[1]
RECORD = Path(__file__).with_name("public_surface.txt")
REFERENCE = (ROOT / "docs" / "reference.md").read_text()
MODULES = re.findall(r"^## (metanneal\S*)$", REFERENCE, re.MULTILINE)
PLUGINS = ["core", *(name.removeprefix("metanneal_") for name in MODULES if "_" in name and "." not in name)]
PLUGINS.remove("cpmpy")  # It has no named parts, and so no entry point.


def listed():
    """Each entry's path and members, and whether users may call it."""
    given_from = REFERENCE.index("## Objects that you are given")
    for entry in re.finditer(r"^::: (\S+)(?:\n +options: \{members: \[(.*)\]\})?", REFERENCE, re.MULTILINE):
        yield entry[1], re.findall(r"\w+", entry[2] or ""), entry.start() < given_from


def importable():
    return {path for path, _, _ in listed() if path.rpartition(".")[0] in MODULES}


def parameters_of(name, function):
    """Each with its position, if it may be passed by one, and its default."""
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    for position, each in enumerate(parameters):
        default = "" if each.default is each.empty else f"={each.default!r}"
        if each.kind is each.VAR_KEYWORD:
            yield f"{name}(**)"
        elif each.kind is each.KEYWORD_ONLY:
            yield f"{name}({each.name}{default})"
        else:
            yield f"{name}({each.name}{default}) at {position}"


def python_surface():
    for path, members, may_call in listed():
        thing = pkgutil.resolve_name(":".join(path.rsplit(".", 1)))
        name = path if path in importable() else thing.__name__  # A private module may be renamed.
        yield name
        if may_call and (inspect.isfunction(thing) or attrs.has(thing)):
            yield from parameters_of(name, thing)
        for member in members:
            bases = getattr(thing, "__mro__", ())
            annotated = any(member in inspect.get_annotations(base) for base in bases)
            assert annotated or hasattr(thing, member), f"{path} has no {member}."
            yield f"{name}.{member}"
            if inspect.isfunction(value := getattr(thing, member, None)) or inspect.ismethod(value):
                yield from parameters_of(f"{name}.{member}", value)


def has_own_parameters(part):
    """An experiment's are those of `Experiment`, and most models' are a listed class's or scikit-learn's."""
    if part["kind"] != "models":
        return part["kind"] != "experiments"
    estimator = type(ma.use(part["name"]))
    package = estimator.__module__.partition(".")[0]
    return package != "sklearn" and f"{package}.{estimator.__name__}" not in importable()


def named_surface():
    yield from (f"hook {name}" for name in vars(hooks) if name.startswith("metanneal_"))
    for part in (part for plugin in PLUGINS for part in _described(plugin)["parts"]):
        name = f"{part['kind']} {part['name']}"
        yield name
        for parameter, default in part["parameters"].items() if has_own_parameters(part) else ():
            is_tuning = part["kind"] == "moves" and parameter in ("step", "step_size")
            yield f"{name}({parameter}{'' if default is None else '=...' if is_tuning else f'={default}'})"
    for command in cli.COMMANDS:
        for each in cli.metanneal.get_command(None, command).params:
            default = f"={each.default}" if type(each.default) in (int, str) else ""
            yield from (f"metanneal {command} {flag}{default}" for flag in each.opts + each.secondary_opts)


def surface():
    return {*python_surface(), *named_surface()}


def test_nothing_public_has_gone_and_nothing_is_public_by_accident():
    recorded, current = set(RECORD.read_text().splitlines()), surface()
    assert sorted(recorded - current) == [], "This breaks programs."
    assert sorted(current - recorded) == [], f"If it is meant to be public, run: python {Path(__file__).name}"


def test_the_modules_offer_what_the_reference_lists():
    offered = {f"{module}.{name}" for module in MODULES for name in importlib.import_module(module).__all__}
    assert offered == importable()


def test_plugins_examples_and_pages_import_only_what_is_public():
    files = [*ROOT.glob("plugins/**/*.py"), *ROOT.glob("examples/*.py"), *ROOT.glob("examples/*/*/*.py")]
    programs = [(path, path.read_text()) for path in files]
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        blocks = re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
        programs += [(page, block) for block in blocks]
    packages = {module.partition(".")[0] for module in MODULES}
    imported = {
        (f"{node.module}.{alias.name}", path.name)
        for path, program in programs
        for node in ast.walk(ast.parse(program))
        if isinstance(node, ast.ImportFrom)
        and node.module.partition(".")[0] in packages - set(path.relative_to(ROOT).parts)
        for alias in node.names
    }
    public = importable()
    assert imported
    assert sorted(each for each in imported if each[0] not in public) == []


if __name__ == "__main__":
    RECORD.write_text("\n".join(sorted({*RECORD.read_text().splitlines(), *surface()})) + "\n")
