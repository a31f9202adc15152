"""metanneal as a solver for CPMpy's models."""

from metanneal_cpmpy.solver import Solver

__all__ = ["Solver"]
