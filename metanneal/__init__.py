"""Simulated annealing for any problem at compiled speed, and neural networks trained by it."""

import importlib
from typing import TYPE_CHECKING, Any

from metanneal.errors import MetannealError
from metanneal.registry import hookimpl, hookspec, register, use

if TYPE_CHECKING:
    from metanneal.engine import Event, Problem, Result, anneal
    from metanneal.learning.comparison import compare
    from metanneal.learning.explanation import explain
    from metanneal.learning.exporters import export, verify
    from metanneal.learning.model_files import load, save

__all__ = [
    "Event",
    "MetannealError",
    "Problem",
    "Result",
    "anneal",
    "compare",
    "explain",
    "export",
    "hookimpl",
    "hookspec",
    "load",
    "register",
    "save",
    "use",
    "verify",
]

# Imported on first use, so that `import metanneal` and `--help` stay quick.
_HOMES = {
    "Event": "metanneal.engine",
    "Problem": "metanneal.engine",
    "Result": "metanneal.engine",
    "anneal": "metanneal.engine",
    "compare": "metanneal.learning.comparison",
    "explain": "metanneal.learning.explanation",
    "export": "metanneal.learning.exporters",
    "load": "metanneal.learning.model_files",
    "save": "metanneal.learning.model_files",
    "verify": "metanneal.learning.exporters",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'metanneal' has no attribute {name!r}")
    return globals().setdefault(name, getattr(importlib.import_module(_HOMES[name]), name))


def __dir__() -> list[str]:
    return __all__
