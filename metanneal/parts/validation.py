"""Checks of single settings, usable directly and as attrs validators."""

import math
import numbers
from collections.abc import Callable
from typing import Any

from metanneal.errors import InputError

Validator = Callable[[Any, Any, Any], None]


def _is_finite(value: Any) -> bool:
    try:
        return not isinstance(value, bool) and isinstance(value, numbers.Real) and math.isfinite(value)
    except OverflowError:  # An int beyond any float.
        return False


def check_whole(name: str, value: Any, minimum: int = 0, maximum: int = 2**62) -> int:
    """Return `value` as an int. A float that is whole, such as 1e6, will do."""
    if type(value) is not int and not (_is_finite(value) and float(value).is_integer()):
        raise InputError(f"{name} must be a whole number, not {value!r:.60}.")
    whole = int(value)
    if not minimum <= whole <= maximum:
        bound = f"at least {minimum:,}" if whole < minimum else f"at most {maximum:,}"
        raise InputError(f"{name} must be {bound}, not {value!r:.60}.")
    return whole


def check_number(
    name: str, value: Any, *, above: float = -math.inf, at_least: float = -math.inf, below: float = math.inf
) -> float:
    """Return `value` as a finite float within the given bounds."""
    if not _is_finite(value):
        raise InputError(f"{name} must be a finite number, not {value!r:.60}.")
    number = float(value)
    for holds, bound in (
        (number > above, f"above {above:g}"),
        (number >= at_least, f"at least {at_least:g}"),
        (number < below, f"below {below:g}"),
    ):
        if not holds:
            raise InputError(f"{name} must be {bound}, not {value!r:.60}.")
    return number


def whole(minimum: int = 0, maximum: int = 2**62, *, optional: bool = False) -> Validator:
    """An attrs validator that applies `check_whole` and stores the int."""
    return _storing(lambda name, value: check_whole(name, value, minimum, maximum), optional)


def number(*, optional: bool = False, **bounds: float) -> Validator:
    """An attrs validator that applies `check_number` and stores the float.

    Kernels are compiled for the types of their fields, so 1 and 1.0 must not differ.
    """
    return _storing(lambda name, value: check_number(name, value, **bounds), optional)


def _storing(check: Callable[[str, Any], Any], optional: bool) -> Validator:
    def validate(part: Any, attribute: Any, value: Any) -> None:
        if not (optional and value is None):
            object.__setattr__(part, attribute.name, check(attribute.name, value))

    return validate
