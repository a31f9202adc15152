"""HiGHS as the exact solver of models that have a linear form."""

from typing import Any

from metanneal import hookimpl
from metanneal_highs.solver import HighsSolver


@hookimpl
def metanneal_solvers() -> dict[str, Any]:
    return {"solver": HighsSolver}
