"""Synaptic annealing: a neural network's weights as the state."""

import sys
from functools import partial
from typing import TYPE_CHECKING, Any

import lazy_loader

from metanneal import hookimpl
from metanneal_synaptic import costs, moves, spaces

if TYPE_CHECKING:
    from metanneal_synaptic.estimators import SynapticAnnealingClassifier, SynapticAnnealingRegressor

__all__ = ["SynapticAnnealingClassifier", "SynapticAnnealingRegressor"]

# The estimators import scikit-learn, which is slow, so they are loaded on first use.
# The `__dir__` that lazy_loader offers would hide the hooks, which pluggy finds with dir().
__getattr__, _, _ = lazy_loader.attach(__name__, submod_attrs={"estimators": __all__})

# An estimator pickled by 0.1.0 names these modules if it was given one of their parts as a parameter.
sys.modules.update({f"{__name__}.{old_name}": moves for old_name in ("anisotropy", "descent", "visiting")})


@hookimpl
def metanneal_spaces() -> dict[str, Any]:
    return {"weights": spaces.weights}


@hookimpl
def metanneal_moves() -> dict[str, Any]:
    return {
        "all_weights": moves.AllWeights,
        "one_weight": moves.OneWeight,
        "extrapolate": moves.Extrapolate,
        "descend": moves.Descend,
    }


@hookimpl
def metanneal_costs() -> dict[str, Any]:
    return {
        "squared_error": costs.SquaredError,
        "misclassified": costs.Misclassified,
        "margin": costs.Margin,
        "smooth_margin": costs.SmoothMargin,
        "metric": costs.Metric,
        "weight_norm": costs.WeightNorm,
    }


@hookimpl
def metanneal_visiting() -> dict[str, Any]:
    return {"steady": moves.Steady}


@hookimpl
def metanneal_anisotropies() -> dict[str, Any]:
    return {"constant_pull": moves.ConstantPull}


@hookimpl
def metanneal_models() -> dict[str, Any]:
    from metanneal_synaptic import estimators

    return estimators.MODELS


@hookimpl
def metanneal_experiments() -> dict[str, Any]:
    from metanneal_synaptic.experiments import EXPERIMENTS

    return EXPERIMENTS


@hookimpl
def metanneal_warm_ups() -> dict[str, Any]:
    from metanneal.learning import warm_up_model

    return {name: partial(warm_up_model, f"synaptic.{name}") for name in ("network", "published", "ternary")}
