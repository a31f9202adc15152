"""The sampler's inverse temperatures, from the keywords of dwave-samplers' annealer."""

from typing import Any, ClassVar

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.parts import Schedule
from metanneal_graphs.graph import norm_by_node, sum_by_node
from metanneal_graphs.limits import as_numbers
from metanneal_graphs.quadratic.costs import Qubo
from metanneal_graphs.sampler.options import whole_option

SCHEDULE_TYPES = ("linear", "geometric", "custom")
_DEFAULT_SWEEPS = 1000
_MAX_BETAS = 100_000_000
_LEAST_BETA = 1e-200
_SMALLEST_SHARE, _COMMON_SHARE = 0.03, 0.1
"""A bias below the first share of the weakest spin's field is worth cooling for only if the second share of
the linear biases are as small. Penalty terms have such: they cancel, and leave the objective to decide."""


@attrs.frozen(eq=False)
class Betas(Schedule):
    """Inverse temperatures, each for so many steps."""

    betas: np.ndarray
    sweeps_per_beta: int
    reanneal_every: int = attrs.field(default=2**62, kw_only=True)
    """It never comes to that. But only with it do the late steps of a long run keep their own temperatures."""

    stepwise: ClassVar[bool] = True

    @property
    def sweeps(self) -> int:
        return len(self.betas) * self.sweeps_per_beta

    @property
    def lowest_temperature(self) -> float:
        return 1 / max(float(self.betas.max(initial=0)), _LEAST_BETA)

    def temperatures(self, step: np.ndarray, progress: np.ndarray) -> np.ndarray:
        if not len(self.betas):
            return np.ones(len(step))
        index = np.minimum((step - 1) // self.sweeps_per_beta, len(self.betas) - 1).astype(int)
        return 1 / np.maximum(self.betas[index], _LEAST_BETA)


def default_beta_range(cost: Qubo, was_spin: bool) -> list[float]:
    """From twice the largest field of a random state, down to where one read in a hundred has a spin excited."""
    linear, couplings = cost.terms
    # In terms of spins, whose flip costs twice the field.
    couplings = couplings._replace(weights=couplings.weights / 4)
    biases = linear / 2 + sum_by_node(couplings, couplings.weights)
    fields = np.hypot(biases, norm_by_node(couplings))
    if not fields.any():
        return [0.1, 1.0]
    # The linear biases of the spin model and of the binary one, without the rounding errors of converting them.
    noises = (biases, 1e-12 * fields), (linear / 2, 1e-12 * fields * was_spin)
    linears = [np.abs(each[np.abs(each) > noise]) for each, noise in noises]
    sizes = np.concatenate((linears[0], np.abs(couplings.weights)))
    smallest = max(sizes[sizes > 0].min(), _SMALLEST_SHARE * fields[fields > 0].min())
    common = [np.quantile(each, _COMMON_SHARE, method="lower") for each in linears if len(each)]
    return [float(0.5 / fields.max()), float(np.log(100 * len(linear)) / (2 * min([smallest, *common])))]


def chosen_betas(kind: str, beta_range: Any, listed: Any, sweeps: Any, sweeps_per_beta: Any) -> Betas:
    sweeps_per_beta = whole_option("num_sweeps_per_beta", sweeps_per_beta, 1)
    if kind not in SCHEDULE_TYPES:
        raise InputError(f"beta_schedule_type must be one of {', '.join(SCHEDULE_TYPES)}; not {kind!r:.40}.")
    if (kind == "custom") != (listed is not None):
        raise InputError("Give beta_schedule and beta_schedule_type='custom' together, or neither.")
    if kind == "custom":
        betas = _checked(listed, "beta_schedule")
        if sweeps is not None and sweeps != len(betas) * sweeps_per_beta:
            raise InputError(
                f"beta_schedule makes {len(betas) * sweeps_per_beta:,} sweeps. Leave num_sweeps out."
            )
        if beta_range is not None and list(beta_range) != [*betas[:1], *betas[-1:]]:
            raise InputError("beta_range differs from the ends of beta_schedule. Leave beta_range out.")
        return Betas(betas, sweeps_per_beta)
    sweeps = whole_option(
        "num_sweeps", _DEFAULT_SWEEPS if sweeps is None else sweeps, 0, _MAX_BETAS * sweeps_per_beta
    )
    if sweeps % sweeps_per_beta:
        raise InputError(
            f"num_sweeps must be a multiple of num_sweeps_per_beta, {sweeps_per_beta}; not {sweeps}."
        )
    ends, count = _checked(beta_range, "beta_range"), sweeps // sweeps_per_beta
    if len(ends) == 2 and count == 1:
        return Betas(ends[1:], sweeps_per_beta)
    if len(ends) != 2 or not np.isfinite(ends).all() or (kind == "geometric" and not ends.all()):
        raise InputError(
            f"beta_range must be two finite numbers, above 0 for a geometric schedule; not {beta_range!r:.60}."
        )
    spaced = np.geomspace if kind == "geometric" else np.linspace
    return Betas(spaced(ends[0], ends[1], count), sweeps_per_beta)


def _checked(given: Any, name: str) -> np.ndarray:
    betas = as_numbers(given, name)
    if betas.ndim != 1 or not (betas >= 0).all():
        raise InputError(f"{name} must be a list of numbers, none of them negative; not {given!r:.60}.")
    return betas
