"""Programs are written against these names. A line may be added to public_surface.txt, but none may go."""

import importlib
import inspect
from pathlib import Path

import attrs

from metanneal import cli
from metanneal.cli.plugins import _described

RECORD = Path(__file__).with_name("public_surface.txt")
PLUGINS = ["constructive", "continuous", "discrete", "graphs", "synaptic"]
MODULES = ["metanneal", *(f"metanneal.{name}" for name in ("errors", "learning", "parts", "testing"))]


def parameters_of(name, function):
    """Each with its position, if it may be passed by one, and whether it may be left out."""
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        if each.name not in ("self", "cls"):
            place = "keyword" if each.kind is each.KEYWORD_ONLY else position
            yield f"{name}({each.name}) {place} {'required' if each.default is each.empty else 'optional'}"


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("metanneal")


def python_surface():
    for module in map(importlib.import_module, MODULES + [f"metanneal_{name}" for name in PLUGINS]):
        for name, thing in ((f"{module.__name__}.{name}", getattr(module, name)) for name in module.__all__):
            yield name
            if inspect.isfunction(thing) or attrs.has(thing):
                yield from parameters_of(name, thing)
            for base in filter(is_ours, getattr(thing, "__mro__", ())):
                for member, value in vars(base).items():
                    if not member.startswith(("_", "set_")):
                        yield f"{name}.{member}"
                        yield from (
                            parameters_of(f"{name}.{member}", value) if inspect.isfunction(value) else ()
                        )


def named_surface():
    for plugin in ["core", *PLUGINS]:
        for part in _described(plugin)["parts"]:
            yield f"{part['kind']} {part['name']}"
            if part["name"] not in (
                "mlp",
                "linear_model",
                "tree",
                "forest",
            ):  # Their parameters are scikit-learn's.
                yield from (f"{part['kind']} {part['name']}({name})" for name in part["parameters"])
    for command in cli.COMMANDS:
        for parameter in cli.metanneal.get_command(None, command).params:
            yield from (f"metanneal {command} {flag}" for flag in parameter.opts + parameter.secondary_opts)


def surface():
    return sorted({*python_surface(), *named_surface()})


def test_nothing_public_has_gone_and_nothing_is_public_by_accident():
    recorded, current = set(RECORD.read_text().splitlines()), set(surface())
    assert sorted(recorded - current) == [], "This breaks programs."
    assert sorted(current - recorded) == [], f"If it is meant to be public, run: python {Path(__file__).name}"


if __name__ == "__main__":
    RECORD.write_text("\n".join(sorted({*RECORD.read_text().splitlines(), *surface()})) + "\n")
