"""`VariableKind`: what a model asks of every variable, whether it comes with metanneal or from another plugin."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import attrs
import numpy as np

from metanneal.errors import InputError, InputTypeError
from metanneal.parts import check_whole
from metanneal_modeling.expressions.data import numbers_in
from metanneal_modeling.expressions.nodes import check_size


@attrs.frozen(eq=False, kw_only=True)
class VariableKind(ABC):
    """Each subclass is a kind of variable, and each instance one variable: an array within the model's state."""

    shape: Any
    low: Any
    """The bounds are inclusive. Each is one number, or broadcasts to the shape."""
    high: Any
    allowed: Any = None
    """A mask that broadcasts to shape + (high + 1,): whether each element may take each value from 0 up."""
    options: Any = None
    """A pandas index with a label for each value from 0 up."""
    meaning: Any = None
    """The model sets it, to what the axes and values stand for if any have labels."""
    name: str = ""
    """The model sets it."""
    first: int = 0
    """The model sets it. The elements take the cells of the state from this one on, in C order."""

    is_real: ClassVar[bool] = False
    """Otherwise its values are whole numbers."""
    is_quantity: ClassVar[bool] = False
    """Its values are amounts, so that a small step is a small change."""
    is_categorical: ClassVar[bool] = False
    """Its values name options from 0 up, in no order."""
    is_binary: ClassVar[bool] = False
    """Its values are 0 and 1."""
    is_distinct: ClassVar[bool] = False
    """Its elements are whole numbers from 0 up that all differ."""
    is_independent: ClassVar[bool] = False
    """Any element may take any allowed value, whatever the others hold. So the moves on arrays may edit it."""
    plans_type: ClassVar[Any] = None
    """A subclass of `Plans`, if its value is not its array of elements."""
    is_added_by_model: ClassVar[bool] = False
    """Another variable's `complete` adds it, and its `value_in` also takes a state from before that."""

    @abstractmethod
    def random_values(self, rng: np.random.Generator) -> np.ndarray:
        """A valid value for each element, to start from."""

    @abstractmethod
    def default_moves(self) -> Sequence[Any]:
        """The `ModelMove`s, or their names, that a model with this variable uses unless it is given others."""

    def check(self, values: np.ndarray) -> None:  # noqa: B027
        """Raise `InputError` if the values break a rule of the kind. Bounds and traits are checked already."""

    def answer_in(self, state: np.ndarray) -> Any:
        """Its value as the user thinks of it."""
        return self.value_in(state)

    def cells_for(self, start: Any) -> np.ndarray:
        """The reverse of `answer_in`: the elements' values, for what a user gives as a start."""
        return broadcast("start", start, self.shape)

    def handle(self, elements: Any, labels: Any) -> Any:
        """What the user gets to write the model with, given the expression of the elements.

        It is an expression, or an object that has this variable as `variable`. `labels` checks pandas labels.
        """
        return elements

    def attach(self, model: Any, handle: Any) -> None:  # noqa: B027
        """Called once the model has the variable, as for requiring the rules that its parameters state."""

    def complete(self, model: Any, handle: Any, costs: Sequence[Any], conditions: Sequence[Any]) -> None:  # noqa: B027
        """Before a changed model is solved, add the variables and rules that these nodes make necessary."""

    def guide(self, handle: Any, cost: Any, conditions: Sequence[Any]) -> Any:
        """What its moves should know of the finished model, found once from the nodes of the cost and constraints."""
        return None

    def workspace(self, state: np.ndarray, guide: Any) -> Any:
        """One chain's kernel of facts about the current values, for moves to read, or None.

        Its method `follow(values, elements)` is told which elements of the flat `values` may have changed.
        """
        return None

    def drawing(self, handle: Any) -> Callable[[Any, np.ndarray], None] | None:
        """A picklable function `draw(matplotlib_axes, state)` for `solution.plot()`, or None."""
        return None

    def description(self) -> str:
        """For the model's summary."""
        span = f" from {self.low.min():g} to {self.high.max():g}" if self.size and not self.is_binary else ""
        return f"{self.noun} of shape {self.shape}{span}"

    @property
    def noun(self) -> str:
        """What to call the kind in messages, and in the name of a variable that is given none."""
        return type(self).__name__.lower()

    @property
    def is_fixable(self) -> bool:
        """Whether `m.fix` may pin only some of the elements, which `with_fixed` and the moves must then respect."""
        return self.is_independent

    def with_fixed(self, values: np.ndarray, fixed: np.ndarray) -> np.ndarray:
        """Valid flat values, with `fixed` in place wherever that is not NaN."""
        return np.where(np.isnan(fixed), values, fixed)

    @property
    def is_permutation(self) -> bool:
        return self.is_distinct and self.size == self.high.max(initial=0) + 1

    @property
    def is_named(self) -> bool:
        """Whether its name is the user's own."""
        return not re.fullmatch(rf"{self.noun}_\d+", self.name)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def cells(self) -> slice:
        return slice(self.first, self.first + self.size)

    def value_in(self, state: np.ndarray) -> np.ndarray:
        """A copy of its elements, in its shape."""
        return state[self.cells].reshape(self.shape).astype(np.float64 if self.is_real else np.int64)

    def flat_bounds(self) -> tuple[np.ndarray, np.ndarray]:
        return np.broadcast_to(self.low, self.shape).ravel(), np.broadcast_to(self.high, self.shape).ravel()

    def label(self, element: int) -> str:
        index = ", ".join(map(str, np.unravel_index(element, self.shape)))
        return f"{self.name}[{index}]" if self.shape else self.name


def placed(variable: VariableKind, name: str, first: int) -> VariableKind:
    """A copy for one model, with a tuple as its shape, arrays as its bounds, and a line of `allowed` per element."""
    kind, shape = type(variable), checked_shape(variable.shape)
    if kind.__eq__ is not object.__eq__:
        raise InputTypeError(
            f"Variables are told apart by identity. Decorate {kind.__name__} with @attrs.frozen(eq=False)."
        )
    check_size([first + math.prod(shape)])
    low, high = _checked_bounds(shape, variable.low, variable.high, not variable.is_real)
    options, allowed = int(high.max(initial=0)) + 1, variable.allowed
    counts_options = variable.is_categorical or variable.is_distinct or allowed is not None
    if counts_options and (variable.is_real or (low < 0).any()):
        raise InputError(
            f"The values of {kind.__name__} are options, so they must be whole numbers from 0 up."
        )
    if variable.is_distinct:
        check_size([options])
    mask = None if allowed is None else _allowed_options(allowed, shape, options)
    return attrs.evolve(variable, name=name, first=first, shape=shape, low=low, high=high, allowed=mask)


def broadcast(what: str, values: Any, shape: tuple[int, ...]) -> np.ndarray:
    array = numbers_in(values)
    try:
        return np.broadcast_to(array, shape)
    except ValueError:
        raise InputError(
            f"{what} has the shape {array.shape}, which does not broadcast to {shape}."
        ) from None


def checked_shape(shape: Any) -> tuple[int, ...]:
    lengths = shape if isinstance(shape, tuple | list) else [shape]
    checked = tuple(check_whole("Each length of a shape", length) for length in lengths)
    check_size(checked)
    return checked


def _checked_bounds(
    shape: tuple[int, ...], low: Any, high: Any, is_whole: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each is one number, or has the variable's shape."""
    is_uniform = not np.ndim(low) and not np.ndim(high)
    low, high = (broadcast(*named, () if is_uniform else shape) for named in (("low", low), ("high", high)))
    low, high = low.astype(float), high.astype(float)
    largest = 2**52 if is_whole else 1e300
    if (np.maximum(abs(low), abs(high)) > largest).any():
        raise InputError(f"The bounds must lie within ±{largest:.2g}. Give the tightest that you know.")
    if is_whole:
        low, high = np.asarray(np.ceil(low), np.int64), np.asarray(np.floor(high), np.int64)
    if (is_empty := low > high).any():
        where = "" if is_uniform else f" at index {tuple(np.argwhere(is_empty)[0].tolist())}"
        raise InputError(
            f"No value lies between low and high{where}. Put the lower bound first, or widen them."
        )
    return low, high


def _allowed_options(allowed: Any, shape: tuple[int, ...], options: int) -> np.ndarray:
    check_size((*shape, options))
    mask = broadcast("allowed", allowed, (*shape, options))
    if not ((mask == 0) | (mask == 1)).all():
        raise InputError("allowed is a mask of True and False, with the options along its last axis.")
    if len(empty := np.argwhere(~mask.any(axis=-1))):
        raise InputError(
            f"allowed leaves no option at position {tuple(empty[0].tolist())}. Allow at least one there."
        )
    return mask.astype(bool).reshape(-1, options)
