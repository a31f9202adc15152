"""The annealing loop and all that runs it. It knows no plugin."""

from metanneal.engine.problem import Problem
from metanneal.engine.result import Event, Result
from metanneal.engine.run import anneal

__all__ = ["Event", "Problem", "Result", "anneal"]
