"""Staff rostering: who works which shift on which day."""

from typing import Any

from metanneal import hookimpl
from metanneal_roster.cover import Cover
from metanneal_roster.laplace import Laplace
from metanneal_roster.moves import Reassign, Trade
from metanneal_roster.personal import DaysOff, Fairness, Rest
from metanneal_roster.spaces import Rota


@hookimpl
def metanneal_spaces() -> dict[str, Any]:
    return {"rota": Rota}


@hookimpl
def metanneal_moves() -> dict[str, Any]:
    return {"reassign": Reassign, "trade": Trade}


@hookimpl
def metanneal_costs() -> dict[str, Any]:
    return {"cover": Cover, "rest": Rest, "days_off": DaysOff, "fairness": Fairness}


@hookimpl
def metanneal_visiting() -> dict[str, Any]:
    return {"laplace": Laplace}


@hookimpl
def metanneal_models() -> dict[str, Any]:
    # Imported here, so that rostering does not wait for scikit-learn.
    from metanneal_roster.exemplars import ExemplarClassifier

    return {"exemplars": ExemplarClassifier}
