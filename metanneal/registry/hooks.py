"""The hooks that a plugin may implement. Each returns `{name: factory}`."""

from collections.abc import Callable, Mapping
from typing import Any

import pluggy

hookspec = pluggy.HookspecMarker("metanneal")
hookimpl = pluggy.HookimplMarker("metanneal")

Factories = Mapping[str, Callable[..., Any]]


@hookspec
def metanneal_spaces() -> Factories | None:
    """Factories of `metanneal.parts.Space`."""


@hookspec
def metanneal_moves() -> Factories | None:
    """Factories of `metanneal.parts.Move`, or of functions `move(state, rng)`."""


@hookspec
def metanneal_costs() -> Factories | None:
    """Factories of `metanneal.parts.Cost`, or of functions `cost(state)`."""


@hookspec
def metanneal_schedules() -> Factories | None:
    """Factories of `metanneal.parts.Schedule`."""


@hookspec
def metanneal_acceptances() -> Factories | None:
    """Factories of `metanneal.parts.Acceptance`."""


@hookspec
def metanneal_visiting() -> Factories | None:
    """Factories of `metanneal.parts.Visiting`."""


@hookspec
def metanneal_anisotropies() -> Factories | None:
    """Factories of `metanneal.parts.Anisotropy`."""


@hookspec
def metanneal_readers() -> Factories | None:
    """Functions that take a file's path as `source` and return a `metanneal.Problem`.

    `metanneal solve` picks the one whose attribute `suffixes` holds the file's, such as ".tsp".
    """


@hookspec
def metanneal_models() -> Factories | None:
    """Factories of scikit-learn estimators.

    It is called last, and only if no other hook has the name, so heavy imports belong inside it.
    """


@hookspec
def metanneal_exporters() -> Factories | None:
    """Factories of writers of a trained network in some format."""


@hookspec
def metanneal_experiments() -> Factories | None:
    """Subclasses of `metanneal.learning.Experiment`, for `metanneal reproduce`.

    Like the models' hook, it is called only if none of the others has the name.
    """
