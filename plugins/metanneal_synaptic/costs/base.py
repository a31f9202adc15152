"""The base class of the costs on a `Weights` space."""

from typing import Any, ClassVar

from metanneal.errors import InputError
from metanneal.parts import Cost
from metanneal_synaptic.spaces import Weights


class WeightsCost(Cost):
    space_type = Weights
    needs_classes: ClassVar[bool] = False

    def check_fits(self, space: Any) -> None:
        super().check_fits(space)
        if self.needs_classes and space.training_set.classes is None:
            raise InputError(f"{type(self).__name__} does not support regression. Use squared_error.")

    def default_steps(self, space: Any) -> int:
        return 300 * space.size
