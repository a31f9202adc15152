"""Networks of first- and second-order threshold units, whose hidden layer is built by annealing."""

import sys
from functools import partial
from typing import TYPE_CHECKING, Any

import lazy_loader

from metanneal import hookimpl, hookspec
from metanneal_constructive.default_method.description_length import DescriptionLength
from metanneal_constructive.default_method.refit import Refit
from metanneal_constructive.outputs import Pocket, Softmax
from metanneal_constructive.pool.candidates import Pool
from metanneal_constructive.published_method.errors_and_units import ErrorsAndUnits
from metanneal_constructive.published_method.moves import Activate, CrossPoint, Deactivate, Swap, Sweep
from metanneal_constructive.spaces import HiddenLayer
from metanneal_constructive.weight_move import Weight

if TYPE_CHECKING:
    from metanneal_constructive.estimators import ConstructiveAnnealingClassifier

__all__ = ["ConstructiveAnnealingClassifier"]

# The estimator imports scikit-learn, so it is loaded on first use.
# The `__dir__` that lazy_loader offers would hide the hooks, which pluggy finds with dir().
__getattr__, _, _ = lazy_loader.attach(__name__, submod_attrs={"estimators": __all__})

# An estimator pickled by 0.1.0 names these modules if it was given one of their parts as a parameter.
for _old_name in ("description_length", "errors_and_units", "moves", "refit"):
    sys.modules[f"{__name__}.{_old_name}"] = sys.modules[__name__]


@hookimpl
def metanneal_spaces() -> dict[str, Any]:
    return {"hidden_layer": HiddenLayer}


@hookimpl
def metanneal_moves() -> dict[str, Any]:
    return {
        "activate": Activate,
        "deactivate": Deactivate,
        "swap": Swap,
        "cross_point": CrossPoint,
        "sweep": Sweep,
        "refit": Refit,
        "weight": Weight,
    }


@hookimpl
def metanneal_costs() -> dict[str, Any]:
    return {"errors_and_units": ErrorsAndUnits, "description_length": DescriptionLength}


@hookspec
@hookimpl
def metanneal_pools() -> dict[str, Any]:
    """Return the pools of candidate units. Other plugins cannot add one: a unit's layout is private."""
    return {"pool": Pool}


@hookspec
@hookimpl
def metanneal_outputs() -> dict[str, Any]:
    """Return the trainers of the output layer: factories of objects with a method `train(cells)`."""
    return {"pocket": Pocket, "softmax": Softmax}


@hookimpl
def metanneal_models() -> dict[str, Any]:
    from metanneal.learning import model_factory
    from metanneal_constructive.estimators import ConstructiveAnnealingClassifier as Classifier

    return {
        "network": model_factory(
            "A few threshold units, whose number and inputs it finds by itself.", Classifier
        ),
        "published": model_factory(
            "The paper's annealing over a pool of candidate units.", Classifier.published
        ),
        "greedy": model_factory("The greedy construction that the paper compares with.", Classifier.greedy),
    }


@hookimpl
def metanneal_experiments() -> dict[str, Any]:
    from metanneal_constructive.experiments import Circles, Monk

    return {"monk": Monk, "circles": Circles}


@hookimpl
def metanneal_warm_ups() -> dict[str, Any]:
    from metanneal.learning import warm_up_model

    return {
        name: partial(warm_up_model, f"constructive.{name}", regression=False)
        for name in ("network", "published")
    }
