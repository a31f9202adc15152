"""Terms: elementwise operations and table look-ups, fused into one scalar formula over arrays of leaves."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

# The code of operations that stages need themselves. `runtime.py` has the functions.
CONVERSIONS = {"b": "({} != 0)", "i": "np.int64({})", "f": "np.float64({})"}
NEGATIVE, NOT = "(-{})", "({} == 0)"
INDEX_WITHIN, FINITE_AMOUNT = "index_within({}, {})", "finite_amount({})"
_READS = {"b": "(numbers[u({})] != 0)", "i": "numbers[u({})]", "f": "real_numbers[u({})]"}


class Term:
    """A leaf is a `cell` of a block, a `number` or a `parameter`. The first two have one for each element,
    in an array that broadcasts to the expression's shape. A parameter is the same for a whole stage.

    Any other term has its code as `op`. Its `data` tells where it may be other than 0, given that of its arguments.
    """

    __slots__ = ("args", "block", "cell_count", "data", "dtype", "op", "operation_count")

    def __init__(
        self, op: str, dtype: str, args: Sequence["Term"] = (), data: Any = None, block: Any = None
    ) -> None:
        self.op, self.dtype, self.args, self.data, self.block = op, dtype, tuple(args), data, block
        self.cell_count: int = (op == "cell") + sum(arg.cell_count for arg in args)
        self.operation_count: int = bool(args) + sum(arg.operation_count for arg in args)

    def is_only_read(self) -> bool:
        """Whether it is a leaf, perhaps converted, and so no cheaper to read from memory."""
        return not self.args or (self.op in CONVERSIONS.values() and self.args[0].is_only_read())


def cells(block: Any, index: Any, dtype: str) -> Term:
    return Term("cell", dtype, data=np.asarray(index), block=block)


def number(values: Any) -> Term:
    values = np.asarray(values)
    return Term("number", values.dtype.kind, data=values)


def parameter(value: int) -> Term:
    return Term("parameter", "i", data=int(value))


def converted(term: Term, dtype: str) -> Term:
    return term if term.dtype == dtype else Term(CONVERSIONS[dtype], dtype, [term], same)


def same(may_be_nonzero: Any) -> Any:
    return may_be_nonzero


def read(position: Term, dtype: str) -> Term:
    """An entry of the program's tables."""
    return Term(_READS[dtype], dtype, [position])


def as_sort_key(term: Term, is_maximum: bool) -> Term:
    """Whole numbers whose least belongs to the wanted extreme, which is NaN if any value is."""
    if term.dtype == "i":
        return Term("np.invert({})", "i", [term]) if is_maximum else term
    return Term("sort_key({})", "i", [Term(NEGATIVE, "f", [term]) if is_maximum else term])


def from_sort_key(term: Term, dtype: str, is_maximum: bool) -> Term:
    if dtype == "i":
        return as_sort_key(term, is_maximum)
    value = Term("from_sort_key({})", "f", [term])
    return Term(NEGATIVE, "f", [value]) if is_maximum else value


def rearranged(term: Term, shape: tuple[int, ...], rearrange: Callable[[np.ndarray], Any]) -> Term:
    """Indexing or reshaping a formula is doing so to each of its leaves."""

    @functools.cache
    def visit(each: Term) -> Term:
        if each.args:
            return Term(each.op, each.dtype, list(map(visit, each.args)), each.data)
        if each.op == "parameter" or not each.data.ndim:
            return each
        whole = each.data if each.data.shape == shape else np.broadcast_to(each.data, shape)
        return Term(each.op, each.dtype, data=np.asarray(rearrange(whole)), block=each.block)

    return visit(term)


def may_be_nonzero(term: Term) -> Any:
    """For each element, or True."""
    if term.op == "number":
        return term.data != 0
    return term.data(*map(may_be_nonzero, term.args)) if term.args and term.data else np.True_


class Formula(NamedTuple):
    """All of some terms but their data. Terms with the same formula share one stage."""

    code: tuple[str, ...]
    """For each term. `@c0` is the first cell's value, `n0` the first number, and `p0` the first parameter."""
    cell_dtypes: str
    number_dtypes: str
    blocks: tuple[Any, ...]
    parameters: tuple[int, ...]


def flattened(terms: Sequence[Term]) -> tuple[Formula, list[Term], list[Term]]:
    """The formula, and its cell and number leaves."""
    leaves: dict[str, list[Term]] = {"cell": [], "number": [], "parameter": []}

    @functools.cache
    def code(term: Term) -> str:
        if term.args:
            return term.op.format(*map(code, term.args))
        leaves[term.op].append(term)
        name = f"{'@' * (term.op == 'cell')}{term.op[0]}{len(leaves[term.op]) - 1}"
        return f"({name} != 0)" if term.dtype == "b" else name

    codes = tuple(map(code, terms))
    cell_dtypes, number_dtypes = (
        "".join(leaf.dtype for leaf in leaves[sort]).replace("b", "i") for sort in ("cell", "number")
    )
    blocks = tuple(leaf.block for leaf in leaves["cell"])
    parameters = tuple(leaf.data for leaf in leaves["parameter"])
    return Formula(codes, cell_dtypes, number_dtypes, blocks, parameters), leaves["cell"], leaves["number"]
