"""`Expression`: the object that users write NumPy notation on."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np

from metanneal.errors import InputError, InputTypeError
from metanneal_modeling.expressions.building import numpy_errors
from metanneal_modeling.expressions.data import constant, numbers_in
from metanneal_modeling.expressions.nodes import DTYPES, Node, describe_range, range_of
from metanneal_modeling.labels import selection
from metanneal_modeling.labels.alignment import Operand, aligned, fitted, is_plain, operand_of, order_for
from metanneal_modeling.labels.meaning import LOST, AxisLabels, Meaning
from metanneal_modeling.labels.times import first_moment, time_of_result
from metanneal_modeling.labels.values import as_amounts, as_minutes, in_numbers
from metanneal_modeling.notation.products import matrix_product, sparse_product
from metanneal_modeling.operations.elementwise import cast, elementwise
from metanneal_modeling.operations.lookup import indexed


def node_of(value: Any) -> Node:
    return value.node if isinstance(value, Expression) else constant(value)


def owner_of(*values: Any) -> object | None:
    """The model whose variables occur among the values, also inside lists and tuples."""
    owner = None
    for value in values:
        found = owner_of(*value) if isinstance(value, list | tuple) else getattr(value, "_owner", None)
        if found is not None and owner is not None and found is not owner:
            raise InputError(
                "These expressions have variables of two models. Create all of them on one Model."
            )
        owner = found or owner
    return owner


def expression(node: Node, *sources: Any) -> "Expression":
    """Any labels of its sources are lost."""
    has_labels = any(getattr(each, "meaning", None) and any(each.meaning.axes) for each in sources)
    is_lost = has_labels and any(
        getattr(each, "meaning", None) and each.meaning.is_declared for each in sources
    )
    return Expression(node, owner_of(*sources), Meaning((LOST,) * len(node.shape)) if is_lost else None)


def without_labels(value: Any) -> Any:
    return Expression(value.node, value._owner) if isinstance(value, Expression) else value


def amounts_of(value: Any) -> Operand:
    """As an operand of arithmetic, in which words, numbered options and times are numbers."""
    operand = as_amounts(operand_of(value))
    return operand if isinstance(operand.value, Node) else as_minutes(operand, first_moment([operand.value]))


def combined(name: str, *values: Any) -> "Expression":
    """One of NumPy's elementwise functions, or `where`."""
    if all(map(is_plain, values)):
        return Expression(elementwise(name, *map(node_of, values)), owner_of(*values))
    (operands, axes, is_declared, is_checked), first = (
        aligned(list(map(operand_of, values))),
        int(name == "where"),
    )
    numbers, options, time = in_numbers(name, operands[first:])
    node = elementwise(name, *(each.node(is_checked) for each in operands[:first] + numbers))
    if name in ("equal", "not_equal") and axes and not axes[-1]:
        axes = *axes[:-1], _options_compared(operands, numbers)
    return Expression(node, owner_of(*values), Meaning(fitted(axes, node.shape), options, time, is_declared))


def _options_compared(operands: list[Operand], numbers: list[Operand]) -> AxisLabels | None:
    """In `x[..., None] == options`, the new axis has those as its labels."""
    for one, other in zip(operands, numbers[::-1], strict=True):
        is_new = one.meaning.options is not None and one.value.shape[-1:] in ((), (1,))
        if is_new and other.is_data and len(other.value.shape) == 1:
            positions = other.node().data
            if positions.dtype.kind == "i" and np.isin(positions, np.arange(len(one.meaning.options))).all():
                return AxisLabels(one.meaning.options[positions])
    return None


def _is_matrix(value: Any) -> bool:
    """NumPy's and SciPy's matrix classes have `getH`, which their arrays lack."""
    return value.was_matrix if isinstance(value, Expression) else hasattr(value, "getH")


def wrapped_data(data: Any) -> "Expression":
    wrapped: Expression
    if hasattr(data, "tocoo"):
        wrapped = SparseConstant(data)
    elif is_plain(data):
        wrapped = Expression(constant(data), None)
    else:
        operand = amounts_of(data)
        wrapped = Expression(operand.node([True] * len(operand.meaning.axes)), None, operand.meaning)
    wrapped.was_matrix = _is_matrix(data)
    return wrapped


def _operator(ufunc: np.ufunc, is_reflected: bool = False) -> Callable[..., "Expression"]:
    def method(*operands: Any) -> "Expression":
        ordered = operands[::-1] if is_reflected else operands
        if ufunc in (np.multiply, np.power) and any(map(_is_matrix, operands)):
            raise InputTypeError(
                "For a SciPy or NumPy matrix, * and ** are matrix products, but for an expression they work on "
                "each element. Write @ for a product. For each element, make it an array first, with "
                "scipy.sparse.csr_array(matrix) or np.asarray(matrix)."
            )
        return combined(ufunc.__name__, *ordered)

    return method


def _numpy_method(function: Any) -> Callable[..., Any]:
    return lambda self, *args, **options: function(self, *args, **options)


def _sparse_factor(value: Any) -> Node:
    return amounts_of(value).value if isinstance(value, Expression) else constant(value)


def matmul(left: Any, right: Any) -> "Expression":
    left, right = (SparseConstant(each) if hasattr(each, "tocoo") else each for each in (left, right))
    if isinstance(left, SparseConstant):
        return expression(sparse_product(left.matrix, _sparse_factor(right), True), right)
    if isinstance(right, SparseConstant):
        return expression(sparse_product(right.matrix, _sparse_factor(left), False), left)
    if (is_plain(left) and is_plain(right)) or not (np.ndim(left) and np.ndim(right)):
        return expression(matrix_product(node_of(left), node_of(right)), left, right)
    sides, inner = [amounts_of(left), amounts_of(right)], [np.ndim(left) - 1, max(np.ndim(right) - 2, 0)]
    is_declared, follower = (
        any(each.meaning.is_declared for each in sides),
        int(sides[1].is_data or not sides[0].is_data),
    )
    own, target = (sides[side].meaning.axes[inner[side]] for side in (follower, 1 - follower))
    try:
        if own and target and (positions := order_for(target, own, sides[follower].is_data)) is not None:
            sides[follower] = sides[follower].taken(inner[follower], positions, target)
    except InputError:
        if is_declared:
            raise
    node = matrix_product(
        *(each.node([not (is_declared and target)] * len(each.meaning.axes)) for each in sides)
    )
    outer = [
        axis
        for side, at in zip(sides, inner, strict=True)
        for each, axis in enumerate(side.meaning.axes)
        if each != at
    ]
    axes = tuple(outer) if len(outer) == len(node.shape) and np.ndim(right) < 3 else (LOST,) * len(node.shape)
    time = time_of_result("multiply", [each.meaning.time for each in sides], [False, False])
    return Expression(node, owner_of(left, right), Meaning(axes, None, time, is_declared))


class _ByLabel:
    def __init__(self, table: "Expression") -> None:
        self._table = table

    def __getitem__(self, key: Any) -> "Expression":
        table, items = self._table, key if isinstance(key, tuple) else (key,)
        node, meaning = selection.by_label(operand_of(table), items, table._reordered)
        return Expression(node, owner_of(table, items), meaning)


class Expression:
    """An array whose values depend on a model's variables. It has NumPy's operators, methods and functions."""

    __pandas_priority__ = 5000
    __array_priority__ = 100
    __hash__ = object.__hash__
    was_matrix = False
    meaning: Meaning | None = None

    def __init__(self, node: Node, owner: object | None, meaning: Meaning | None = None) -> None:
        self.node, self._owner, self.meaning = node, owner, meaning and meaning.unless_empty()

    @functools.cached_property
    def _reordered(self) -> dict[Any, Any]:
        return {}

    @property
    def loc(self) -> Any:
        """Selects by label, as in pandas. Series of labels and choices with labelled options go in pairs."""
        return _ByLabel(self)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.node.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return self.node.size

    @property
    def dtype(self) -> np.dtype:
        """bool, int64 or float64."""
        return np.dtype(DTYPES[self.node.dtype])

    @property
    def T(self) -> "Expression":
        return self.transpose()

    def __repr__(self) -> str:
        what = f"variable {self.node.op.variable.name}" if self.node.op.variable else "expression"
        return f"<{what} of shape {self.shape} and type {self.dtype}; solution[...] gives its value>"

    def __len__(self) -> int:
        if not self.shape:
            raise InputTypeError("This expression is a single number, so it has no length.")
        return self.shape[0]

    def __iter__(self) -> Iterator["Expression"]:
        if self.meaning is None:
            return (self[index] for index in range(len(self)))
        rows = (selection.by_position(operand_of(self), [index], {}, False) for index in range(len(self)))
        return (Expression(node, self._owner, meaning) for node, meaning in rows)

    def __getitem__(self, key: Any) -> "Expression":
        items = key if isinstance(key, tuple) else (key,)
        if any(isinstance(item, slice) and owner_of(item.start, item.stop, item.step) for item in items):
            raise InputTypeError(
                "A slice must be constant, because shapes never depend on the state. Index by "
                "start + np.arange(length), or multiply by a mask such as np.arange(n) < stop."
            )
        if self.meaning or any(getattr(item, "meaning", None) for item in items):
            node, meaning = selection.by_position(operand_of(self), items, self._reordered)
            return Expression(node, owner_of(self, items), meaning)
        nodes = tuple(item.node if isinstance(item, Expression) else item for item in items)
        return expression(
            indexed(self.node, nodes), self, *(each for each in items if isinstance(each, Expression))
        )

    def __setitem__(self, key: Any, value: Any) -> NoReturn:
        raise InputTypeError(
            "An expression cannot be edited. Pin a variable with m.fix(x[index], value), or build a new "
            "expression with np.where or np.concatenate."
        )

    def __bool__(self) -> NoReturn:
        raise InputTypeError(
            "An expression has no value until the model is solved, so it cannot be used in `if`, `and`, `or`, "
            "`not`, `a < x < b` or the built-in max and min. Write np.where(condition, a, b), &, |, ~, "
            "(a < x) & (x < b), np.maximum(a, b) or np.stack([...]).max()."
        )

    def __array__(self, *args: Any, **options: Any) -> NoReturn:
        raise InputTypeError(
            "An expression cannot become a NumPy array. To index or multiply data by it, wrap the data first: "
            "m.constant(data)[x] or m.constant(matrix) @ x. To join expressions, write np.stack([a, b]). "
            "After solving, solution[x] gives its value."
        )

    def __index__(self) -> NoReturn:
        raise InputTypeError(
            "An expression cannot become a Python number. To index data by it, write m.constant(data)[x]. "
            "Use NumPy's functions in place of math's, and .astype(int) in place of int()."
        )

    __float__ = __index__

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        from metanneal_modeling.notation.numpy_functions import call_ufunc

        return call_ufunc(ufunc, method, operands, options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        from metanneal_modeling.notation.numpy_functions import call_function

        return call_function(function, args, options)

    __add__, __radd__ = _operator(np.add), _operator(np.add, True)
    __sub__, __rsub__ = _operator(np.subtract), _operator(np.subtract, True)
    __mul__, __rmul__ = _operator(np.multiply), _operator(np.multiply, True)
    __truediv__, __rtruediv__ = _operator(np.divide), _operator(np.divide, True)
    __floordiv__, __rfloordiv__ = _operator(np.floor_divide), _operator(np.floor_divide, True)
    __mod__, __rmod__ = _operator(np.remainder), _operator(np.remainder, True)
    __pow__, __rpow__ = _operator(np.power), _operator(np.power, True)
    __and__, __rand__ = _operator(np.bitwise_and), _operator(np.bitwise_and, True)
    __or__, __ror__ = _operator(np.bitwise_or), _operator(np.bitwise_or, True)
    __xor__, __rxor__ = _operator(np.bitwise_xor), _operator(np.bitwise_xor, True)
    __lt__, __le__ = _operator(np.less), _operator(np.less_equal)
    __gt__, __ge__ = _operator(np.greater), _operator(np.greater_equal)
    __eq__: Any = _operator(np.equal)
    __ne__: Any = _operator(np.not_equal)
    __neg__, __abs__, __invert__ = _operator(np.negative), _operator(np.absolute), _operator(np.invert)
    __matmul__ = matmul

    def __rmatmul__(self, left: Any) -> "Expression":
        return matmul(left, self)

    def __pos__(self) -> "Expression":
        return self

    sum, mean, min, max = map(_numpy_method, (np.sum, np.mean, np.min, np.max))
    any, all, var, std = map(_numpy_method, (np.any, np.all, np.var, np.std))
    cumsum, round, dot = map(_numpy_method, (np.cumsum, np.round, np.dot))
    ravel, squeeze, swapaxes, repeat = map(_numpy_method, (np.ravel, np.squeeze, np.swapaxes, np.repeat))
    diagonal, trace, take, argsort = map(_numpy_method, (np.diagonal, np.trace, np.take, np.argsort))
    prod, argmin, argmax = map(_numpy_method, (np.prod, np.argmin, np.argmax))
    flatten = ravel

    def clip(self, min: Any = None, max: Any = None) -> "Expression":
        return np.clip(self, min, max)  # type: ignore[return-value]

    def reshape(self, *shape: Any, order: Any = "C") -> "Expression":
        return np.reshape(self, shape[0] if len(shape) == 1 else shape, order=order)  # type: ignore[return-value]

    def transpose(self, *axes: Any) -> "Expression":
        return np.transpose(self, axes[0] if len(axes) == 1 else axes or None)  # type: ignore[return-value]

    def astype(self, dtype: Any) -> "Expression":
        """Any whole or real type gives int64 or float64. A whole type must hold every value."""
        with numpy_errors():
            kind = np.dtype(dtype).kind.replace("u", "i")
        if kind not in DTYPES:
            raise InputTypeError(f"An expression can be bool, int or float, not {dtype!r:.40}.")
        value, meaning = amounts_of(self)
        node = cast(value, kind)
        if kind == "i" and np.dtype(dtype) != np.int64:
            (low, high), limits = range_of(node), np.iinfo(dtype)
            if low < limits.min or high > limits.max:
                raise InputError(
                    f"The values can be {describe_range(low, high)}, which {limits.dtype} would wrap around. "
                    "Use .astype(int)."
                )
        return Expression(node, self._owner, meaning._replace(time=None))


class SparseConstant(Expression):
    """A SciPy sparse matrix. Only `@` keeps it sparse: any other use makes it dense."""

    def __init__(self, matrix: Any) -> None:
        import scipy.sparse

        self.matrix, self._owner = scipy.sparse.coo_array(matrix, copy=True), None
        if self.matrix.ndim != 2:
            raise InputError(
                f"A sparse constant must be a matrix, not of shape {matrix.shape}. Use .toarray()."
            )
        self.matrix.sum_duplicates()
        self.matrix.data = numbers_in(self.matrix.data)

    @functools.cached_property
    def node(self) -> Node:  # type: ignore[override]
        return constant(self.matrix)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.matrix.shape

    @property
    def T(self) -> Expression:
        transposed = SparseConstant(self.matrix.T)
        transposed.was_matrix = self.was_matrix
        return transposed
