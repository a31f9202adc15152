"""Staff rostering: who works which shift on which day."""

from typing import Any

from metanneal import hookimpl
from metanneal_roster.laplace import Laplace
from metanneal_roster.longest_run import LongestRun
from metanneal_roster.shifts import shifts
from metanneal_roster.similar_unit import SimilarUnit
from metanneal_roster.trade import Trade


@hookimpl
def metanneal_operations() -> dict[str, Any]:
    return {"longest_run": LongestRun}


@hookimpl
def metanneal_variables() -> dict[str, Any]:
    return {"shifts": shifts}


@hookimpl
def metanneal_moves() -> dict[str, Any]:
    return {"trade": Trade, "similar_unit": SimilarUnit}


@hookimpl
def metanneal_visiting() -> dict[str, Any]:
    return {"laplace": Laplace}


@hookimpl
def metanneal_models() -> dict[str, Any]:
    # Imported here, so that rostering does not wait for scikit-learn.
    from metanneal_roster.exemplars import ExemplarClassifier

    return {"exemplars": ExemplarClassifier}
