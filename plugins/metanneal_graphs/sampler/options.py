"""Checks of the sampler's arguments, with the types of error that dwave-samplers raises."""

import numbers
from typing import Any

import dimod

from metanneal.errors import InputError, InputTypeError
from metanneal.parts import check_whole


def whole_option(name: str, value: Any, minimum: int = 0, maximum: int = 2**62) -> int:
    if not isinstance(value, numbers.Integral) and not (
        isinstance(value, numbers.Real) and float(value).is_integer()
    ):
        raise InputTypeError(f"{name} must be a whole number, not {value!r:.60}.")
    return check_whole(name, value, minimum, maximum)


def check_options(bqm: Any, acceptance: Any, interrupt_function: Any) -> None:
    if not isinstance(bqm, dimod.BinaryQuadraticModel):
        raise InputTypeError(
            f"sample takes a dimod.BinaryQuadraticModel, not {bqm!r:.60}. For dicts, use sample_qubo or sample_ising."
        )
    if str(acceptance).lower() not in ("metropolis", "gibbs"):
        raise InputError(
            f"proposal_acceptance_criteria must be 'Metropolis' or 'Gibbs', not {acceptance!r:.40}."
        )
    if interrupt_function and not callable(interrupt_function):
        raise InputTypeError(f"interrupt_function must be a function, not {interrupt_function!r:.40}.")
