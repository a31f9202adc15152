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
def metanneal_operations() -> Factories | None:
    """Factories of `metanneal_modeling.extending.Operation`, for `Model.operation`."""


@hookspec
def metanneal_variables() -> Factories | None:
    """Factories of `metanneal_modeling.extending.VariableKind`, for `Model.variable`."""


@hookspec
def metanneal_solvers() -> Factories | None:
    """Factories of `metanneal.parts.Solver`, for `Model.solve`. Each takes a `LinearModel` as `model`."""


@hookspec
def metanneal_readers() -> Factories | None:
    """Functions that take a file's path as `source` and return a `metanneal.Problem`.

    `metanneal solve` picks the reader whose attribute `suffixes` contains the file's suffix, such as ".tsp".
    Another package's reader is preferred to one of metanneal's own.
    """


@hookspec
def metanneal_models() -> Factories | None:
    """Factories of scikit-learn estimators.

    A lookup calls this hook only if the hooks for other parts lack the name, so put slow imports inside it.
    """


@hookspec
def metanneal_exporters() -> Factories | None:
    """Factories of exporters, which write a trained network in another format."""


@hookspec
def metanneal_experiments() -> Factories | None:
    """Subclasses of `metanneal.learning.Experiment`, for `metanneal reproduce`.

    A lookup calls this hook last, and only if no other hook has the name.
    """


@hookspec
def metanneal_warm_ups() -> Factories | None:
    """Functions of no arguments for `metanneal warm`. Each runs a tiny problem, so that its code is compiled.

    They run in several processes, in this order, so put the longest first. They are not parts.
    """
