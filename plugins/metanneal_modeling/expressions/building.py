"""Builds a node from an operation and its inputs. An operation on constants alone is computed at once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from metanneal.errors import InputError, InputTypeError, MetannealError
from metanneal_modeling.expressions.agreement import Labels
from metanneal_modeling.expressions.evaluation import true_value_of
from metanneal_modeling.expressions.nodes import Constant, Node
from metanneal_modeling.expressions.operation import Operation


class ModelIndexError(InputError, IndexError):
    """An index that is or can be outside its array."""


@contextmanager
def numpy_errors() -> Iterator[None]:
    """NumPy's own complaints about a shape, an axis or an index, as errors of ours."""
    try:
        yield
    except MetannealError:
        raise
    except (IndexError, ValueError, TypeError) as error:
        ours = ModelIndexError if isinstance(error, IndexError) else InputError
        raise (InputTypeError if isinstance(error, TypeError) else ours)(str(error)) from None


def node_for(op: Operation, *inputs: Node, axes: Any = None) -> Node:
    args = op.converted(*inputs)
    shape, dtype = op.outputs(*args)
    return folded(Node(op, args, tuple(shape), dtype, axes))


def folded(node: Node) -> Node:
    if not node.args or not all(arg.is_constant for arg in node.args):
        return node
    with np.errstate(all="ignore"):
        value = true_value_of(node, [arg.data for arg in node.args])
    value = value.astype(float) if value.dtype == object else value  # It does not fit 64 bits.
    axes = Labels().axes_of(node) if node.has_labels else None
    return Node(Constant(value), (), node.shape, value.dtype.kind, axes)


def without_elements(shape: tuple[int, ...]) -> np.ndarray:
    """An array whose elements take no bytes, on which NumPy works out a shape without allocating."""
    return np.broadcast_to(np.zeros((), []), shape)


def common_dtype(nodes: Sequence[Node]) -> str:
    return max((node.dtype for node in nodes), key="bif".index)
