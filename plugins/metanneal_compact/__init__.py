"""The best network in a given number of bytes: its weights and its structure are annealed together."""

from functools import partial
from typing import TYPE_CHECKING, Any

import lazy_loader

from metanneal import hookimpl, hookspec
from metanneal_compact import costs, moves, spaces

if TYPE_CHECKING:
    from metanneal_compact.estimators import CompactClassifier, CompactRegressor

__all__ = ["CompactClassifier", "CompactRegressor"]

# The estimators import scikit-learn, which is slow, so they are loaded on first use.
__getattr__, _, _ = lazy_loader.attach(__name__, submod_attrs={"estimators": __all__})


@hookimpl
def metanneal_spaces() -> dict[str, Any]:
    return {"networks": spaces.networks}


@hookimpl
def metanneal_moves() -> dict[str, Any]:
    return {
        "weight": moves.Weight,
        "activate": moves.Activate,
        "deactivate": moves.Deactivate,
        "swap": moves.Swap,
        "bits": moves.Bits,
    }


@hookimpl
def metanneal_costs() -> dict[str, Any]:
    return {"penalised_loss": costs.PenalisedLoss}


@hookspec
@hookimpl
def metanneal_window_features() -> dict[str, Any]:
    """Return the families of window features: factories of objects with a method `features(samples, channels)`."""
    from metanneal_compact.windows.families import FAMILIES

    return FAMILIES


@hookimpl
def metanneal_models() -> dict[str, Any]:
    from metanneal_compact import estimators

    return estimators.MODELS


@hookimpl
def metanneal_experiments() -> dict[str, Any]:
    from metanneal_compact.experiments import FromScratch, WeightsAgainstTopology

    return {"weights_against_topology": WeightsAgainstTopology, "from_scratch": FromScratch}


@hookimpl
def metanneal_warm_ups() -> dict[str, Any]:
    from metanneal.learning import warm_up_model

    return {"network": partial(warm_up_model, "compact.network")}
