"""`Operation`: what a node of a model's graph does."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from metanneal_modeling.analysis.amounts import Amounts
    from metanneal_modeling.expressions.agreement import Axes, Labels
    from metanneal_modeling.expressions.conditions import Amount, Condition
    from metanneal_modeling.expressions.nodes import Node
    from metanneal_modeling.program.cells import Place
    from metanneal_modeling.program.lowering import Lowering
    from metanneal_modeling.program.terms import Term

Bounds = tuple[Any, Any]
UNKNOWN = -math.inf, math.inf
WHOLE, DISCRETE, CONTINUOUS = range(3)
"""Whether values are all whole numbers, can take only some values, or follow a real variable."""


def max_abs(numbers: np.ndarray) -> float:
    """Without the copy that `abs` would make of a large table."""
    return max(float(numbers.max(initial=0)), -float(numbers.min(initial=0)))


class Operation(ABC):
    """An array that is computed from others. Only `outputs` and `value` are needed; the rest make it fast.

    An input is described by its `shape`, its `dtype` ("b", "i" or "f"), and its elements' `low` and `high`.
    """

    journaled_words: int = 0
    """How many whole numbers its kernel keeps that are undone with a rejected change."""
    scratch_words: int = 0
    """How many it keeps that nothing undoes."""

    @abstractmethod
    def outputs(self, *inputs: "Node") -> Any:
        """The result's shape and dtype, or a list of such pairs. Raise `InputError` if the inputs do not fit."""

    @abstractmethod
    def value(self, *inputs: np.ndarray) -> Any:
        """The result, or a tuple of several, in plain NumPy. This defines what the operation means."""

    def bounds(self, *inputs: "Node") -> Any:
        """The least and the greatest value, which broadcast to the result; or a list of such pairs."""
        return UNKNOWN

    def dependencies(self, *inputs: "Node") -> Sequence[tuple[np.ndarray, np.ndarray]] | None:
        """For each input, flat positions in it, and beside them those in the result that they affect.

        Moves follow these from a broken row to its causes. None says that all affect all.
        """
        return None

    def violation(self, *inputs: Any) -> Any:
        """For a boolean result: an expression of the input expressions that says how far each is from true."""
        return None

    def kernel(self, place: "Place") -> Any:
        """A kernel whose `update(fresh)` brings the result up to date. By default Python computes all of `value`."""
        return place.recomputing(self.value)

    def default_moves(self) -> Sequence[Any] | Mapping[Any, float]:
        """Moves that a model gains by using this operation."""
        return ()

    # What follows lets the analyses see through an operation. The defaults are right for any.

    is_constant: bool = False
    is_elementwise: bool = False
    """Whether each element is a formula of the inputs' elements that broadcast to it."""
    reads_per_element: bool = False
    """Whether each element of the result reads one of every input, which lets a stage fuse them."""
    variable: Any = None
    """The variable, if this is its value."""
    rearrange: Callable[[np.ndarray], Any] | None = None
    """The function, if this only picks or repeats elements of its input."""
    key: tuple[Any, ...] | None = None
    """NumPy's index, with a `Slot` for each further input, if this looks its first input up."""
    is_maximum: bool = False
    gathers: bool = False
    """Whether each element collects many of the input's."""
    can_overflow: bool = False
    may_return_infinity: bool = False
    """Whether that is a way to forbid, and not the fault of arithmetic."""

    @property
    def title(self) -> str:
        """For messages."""
        return type(self).__name__

    def converted(self, *inputs: "Node") -> Sequence["Node"]:
        """The inputs in the types and shapes that it works on."""
        return inputs

    def lowered(self, node: "Node", lowering: "Lowering") -> "Term":
        """Its formula, or the cells of the stages that keep it up to date."""
        return lowering.by_kernel(node)

    def prepare(self, node: "Node", lowering: "Lowering") -> None:
        """Called for every node before any is lowered."""
        return None

    def chain(self, node: "Node") -> tuple[Any, bool] | None:
        """The reduction that a long chain of it amounts to, and whether its second input is negated."""
        return None

    def axes(self, node: "Node", labels: "Labels") -> "Axes":
        """What the result's axes stand for, after telling `labels` which of the inputs' axes meet."""
        return [None] * len(node.shape)

    def carried(self, node: "Node") -> Sequence[int] | None:
        """The inputs for which reals may stand in for large whole numbers. None if it needs every digit."""
        return None

    def largest(self, node: "Node", sizes: Sequence[float]) -> float:
        """A quick bound on a whole result's size, given its inputs'. It rises ever faster with those."""
        return math.inf

    def in_reals(self, node: "Node", args: Sequence["Node"]) -> "Node":
        """The same operation where the carried inputs are reals."""
        return type(node)(self, args, node.shape, "f")

    def estimate(self, *inputs: np.ndarray) -> Any:
        """A whole result from carried inputs that are reals."""
        return self.value(*inputs)

    def exact_value(self, is_finite: np.ndarray, *inputs: np.ndarray) -> Any:
        """A whole result from carried inputs that are Python's integers, wherever the estimate is finite."""
        return self.value(*inputs)

    def reported_value(self, node: "Node", *inputs: np.ndarray) -> Any:
        """What a solution reports, where that is not NumPy's value."""
        return None

    def granularity(self, of_inputs: int) -> int:
        return max(of_inputs, DISCRETE)

    def adds_up(self, node: "Node") -> bool:
        """Whether the sizes of its terms follow from those of its carried inputs' terms."""
        return False

    def on_sizes(self, node: "Node", args: Sequence["Node"]) -> "Node":
        return node.with_args(args)

    def is_linear(self, node: "Node") -> bool:
        return False

    def linear(self, node: "Node", form: Any) -> Any:
        """Its `Affine` or `Cases` in a `linear.translation.Translation`, or None if it has no linear form."""
        return None

    def limited_parts(self, node: "Node", sign: int) -> "Node | None":
        """Of an objective that seldom changes: the array whose extreme it is, or the booleans that it counts."""
        return None

    def slopes(self, node: "Node", slope: np.ndarray) -> list[tuple["Node", np.ndarray]]:
        """If it is linear, the cost's slope by each input's elements, given that by its own."""
        return []

    def shift(self, node: "Node") -> tuple["Node", np.ndarray | None] | None:
        """An input, if the result is its elements plus constants, and those constants if there are any."""
        return None

    def relation(self, node: "Node") -> tuple[str, "Node", "Node"] | None:
        """For a comparison: "<", "<=", "==" or "!=", and its two sides, the lesser first."""
        return None

    def parts(self, node: "Node", is_negated: bool) -> list["Condition"]:
        """The conditions that a boolean is made of."""
        return []

    def needs_all_parts(self, is_negated: bool) -> bool:
        """Whether it holds everywhere just if each of its parts does."""
        return False

    def amount(self, condition: "Condition", parts: list["Amount"], amounts: "Amounts") -> "Amount":
        """By how much a condition is broken, given its parts' amounts."""
        return amounts.by_violation(condition)

    def elements_read(self, node: "Node", spans: Sequence[Bounds]) -> Bounds | None:
        """The first and last element of a variable that each of its own reads, given the same for its inputs."""
        return None

    def summands(self, node: "Node") -> "Node":
        """The node, or a vector with the same sum that costs less to keep up to date."""
        return node

    def contenders(self, node: "Node") -> "Node":
        """The node, or a vector with the same maximum that costs less to keep up to date."""
        return node

    def may_be_greatest(self, node: "Node", elements: np.ndarray, addend: "Node") -> np.ndarray | None:
        """For these elements, whether each plus its addend may exceed all the others. None if any may."""
        return None

    def fixer(self, node: "Node") -> Callable[[Any, Any, Any], None] | None:
        """A function of the model, some of the result's elements and their values, if `m.fix` can pin those."""
        return None

    def numbers(self) -> np.ndarray | None:
        """The user's data that the result is picked from."""
        return None

    def has_infinite_data(self) -> bool:
        numbers = self.numbers()
        return numbers is not None and max_abs(numbers) == math.inf

    def with_numbers(self, numbers: np.ndarray) -> "Operation":
        raise NotImplementedError


class Selecting(Operation):
    """Its values are those of its first input, picked or added up."""

    def carried(self, node: "Node") -> Sequence[int]:
        return [0]

    def largest(self, node: "Node", sizes: Sequence[float]) -> float:
        return sizes[0]

    def granularity(self, of_inputs: int) -> int:
        return of_inputs
