"""The cost of a compact network."""

from typing import Any

import attrs

from metanneal import use
from metanneal.parts import Cost, Schedule, Setup, number
from metanneal_compact.spaces import BYTE_COST, Networks

_TEMPERATURES = 1.0, 0.03
"""In nats. At 1, a chain would sample the posterior."""


@attrs.frozen
class PenalisedLoss(Cost):
    """The negative log likelihood of the rows, plus the space's ridge penalty, plus a charge for each byte."""

    byte_cost: float = attrs.field(default=BYTE_COST, validator=number(at_least=0))

    precision = 1e-3
    space_type = Networks

    def kernel(self, setup: Setup) -> Any:
        return setup.space.cost_kernel(float(self.byte_cost), len(setup.space.data.inputs))

    def default_schedule(self, space: Networks) -> Schedule:
        return use("geometric", start=_TEMPERATURES[0], end=_TEMPERATURES[1])

    def default_steps(self, space: Networks) -> int:
        return sum(space.planned_moves())
