from .engine import Event, Problem, Result, anneal
from .errors import MetannealError
from .learning.comparison import compare
from .learning.explanation import explain
from .learning.exporters import export, verify
from .learning.model_files import load, save
from .learning.studies import study
from .registry import hookimpl, hookspec, register, use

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
    "study",
    "use",
    "verify",
]
