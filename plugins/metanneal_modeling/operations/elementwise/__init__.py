"""Operations on each element. Importing a file of them enters its functions in `UFUNCS`."""

from metanneal_modeling.operations.elementwise import arithmetic, comparisons, functions, logic  # noqa: F401
from metanneal_modeling.operations.elementwise.base import (
    UFUNCS,
    Elementwise,
    broadcast_shape,
    cast,
    elementwise,
    ufunc,
)

__all__ = ["UFUNCS", "Elementwise", "broadcast_shape", "cast", "elementwise", "ufunc"]
