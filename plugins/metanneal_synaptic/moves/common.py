"""What the random moves share: a step limit and parameter converters."""

from typing import Any

from metanneal.parts import Anisotropy, Visiting, resolve

MAX_STEP = 4.0


def as_visiting(given: Any) -> Any:
    return resolve(given, "visiting", Visiting, prefer="synaptic")


def as_anisotropy(given: Any) -> Any:
    return resolve(given, "anisotropies", Anisotropy, prefer="synaptic")
