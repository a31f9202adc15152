"""Refuses pandas labels that disagree.

Expressions join data by position. Axes that meet anywhere in a model, also through a variable or an index, stand for
the same things, so all their labels must be the same and in the same order.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from metanneal.errors import InputError
from metanneal_modeling.expressions.nodes import Axis, Node, in_order

Axes = Sequence[Axis | None]


class Labels:
    """The axes of one model. It does no work until it has seen a label."""

    def __init__(self) -> None:
        self._waiting: list[tuple[Callable[..., Any], tuple[Any, ...]]] | None = []
        self._axes: dict[Node, Axes] = {}
        self._value_axes: dict[Node, Axis] = {}
        self._named: dict[Hashable, Axis] = {}
        self._merged_into: dict[Axis, Axis] = {}
        self._labels: dict[Axis, list[Any]] = {}
        self._sources: dict[Axis, dict[Hashable, Axis]] = {}

    def join(self, *nodes: Node) -> None:
        """Check these expressions, which broadcast together."""
        self._when_needed(self._join, nodes, nodes)

    def name_axes(self, node: Node, *names: Hashable, indexed_by: Any = None) -> None:
        """Say what the last axes of a node stand for, and which numbers index them. None names no axis."""
        self._when_needed(self._name_axes, [node], node, names, indexed_by)

    def name_values(self, node: Node, name: Hashable) -> None:
        """Say that the values of a node are positions on the axis with this name."""
        self._when_needed(self._name_values, [node], node, name)

    def axes_of(self, root: Node) -> Axes:
        if root in self._axes:
            return self._axes[root]
        for node in in_order([root], self._axes.__contains__):
            axes = list(node.op.axes(node, self))
            for at, given in enumerate(node.axes or ()):
                axes[at] = self.meet(axes[at], given)
            if not node.is_constant:
                axes = [axis or Axis() for axis in axes]
            self._axes[node] = tuple(axes)
        return self._axes[root]

    def _when_needed(self, action: Callable[..., Any], nodes: Sequence[Node], *args: Any) -> None:
        if self._waiting is not None and not any(node.has_labels for node in nodes):
            return self._waiting.append((action, args))
        waiting, self._waiting = self._waiting or [], None
        for each, its_args in [*waiting, (action, args)]:
            each(*its_args)

    def _join(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            self.axes_of(node)
        self.broadcast(nodes, nodes[0].shape)

    def _name_axes(self, node: Node, names: Sequence[Hashable], indexed_by: Any) -> None:
        for axis, name in zip(self.axes_of(node)[::-1], names[::-1], strict=False):
            if axis and name is not None:
                if indexed_by is not None:
                    check_read_by_position(axis.labels, indexed_by)
                self._merge(axis, self._axis_named(name))

    def _name_values(self, node: Node, name: Hashable) -> None:
        self.axes_of(node)
        self._merge(self._value_axes.setdefault(node, Axis()), self._axis_named(name))

    def _axis_named(self, name: Hashable) -> Axis:
        return self._named.setdefault(name, Axis())

    def values_axis(self, node: Node) -> Axis | None:
        """The axis whose positions a node's values are, as for a choice."""
        return self._value_axes.get(node)

    def set_values_axis(self, node: Node, axis: Axis | None) -> None:
        if axis:
            self._value_axes[node] = axis

    def broadcast(
        self, nodes: Sequence[Node], shape: tuple[int, ...], without: int = -1
    ) -> list[Axis | None]:
        axes: list[Axis | None] = [None] * len(shape)
        for node in nodes:
            for at in range(-min(len(node.shape), len(shape)), 0):
                if node.shape[at] == shape[at] > 1 and at + len(shape) != without:
                    axes[at] = self.meet(axes[at], self._axes[node][at])
        return axes

    def rearranged(self, node: Node, rearrange: Callable[[np.ndarray], Any]) -> list[Axis | None]:
        """Follows each axis of the node's first argument by rearranging its positions."""
        result: list[Axis | None] = [None] * len(node.shape)
        sources: dict[int, dict[Hashable, Axis]] = {}
        shape, axes = node.args[0].shape, self._axes[node.args[0]] if node.size > 1 else ()
        for axis, positions in zip(axes, np.indices(shape, np.int32, sparse=True), strict=False):
            moved = np.asarray(rearrange(np.broadcast_to(positions, shape)))
            varying = [at for at in range(moved.ndim) if np.diff(moved, axis=at).any()]
            if axis and len(varying) == 1:
                line = np.moveaxis(moved, varying[0], -1)[(0,) * (moved.ndim - 1)]
                if np.array_equal(line, positions.ravel()):
                    result[varying[0]] = axis
                else:
                    sources.setdefault(varying[0], {})[positions.size, line.tobytes()] = self._root(axis)
        for at, picked in sources.items():
            result[at] = result[at] or self._named.setdefault(tuple(picked.items()), Axis(sources=picked))
        return result

    def meet(self, one: Axis | None, other: Axis | None) -> Axis | None:
        """Different parts of axes, such as today's and yesterday's, may have any labels."""
        if not one or not other:
            return one or other
        if not one.sources or not other.sources or one.sources.keys() & other.sources.keys():
            self._merge(one, other)
        return one if one.sources else other

    def _root(self, axis: Axis) -> Axis:
        root = axis
        while root in self._merged_into:
            root = self._merged_into[root]
        while axis is not root:
            self._merged_into[axis], axis = root, self._merged_into[axis]
        return root

    def _merge(self, one: Axis, other: Axis) -> None:
        one, other = self._root(one), self._root(other)
        if one is not other:
            kept, added = (
                self._labels.get(axis, [] if axis.labels is None else [axis.labels]) for axis in (one, other)
            )
            for labels in added:
                for known in kept:
                    _check_agreement(known, labels)
            self._labels[one] = kept + [each for each in added if not any(map(each.equals, kept))]
            self._merged_into[other] = one
            own, more = (self._sources.get(axis, axis.sources) for axis in (one, other))
            self._sources[one] = more | own
            for positions in own.keys() & more.keys():
                self._merge(own[positions], more[positions])


def _check_agreement(one: Any, other: Any) -> None:
    """A table of lists may go on past their last item, so only the common length counts."""
    length = min(len(one), len(other))
    if one[:length].equals(other[:length]):
        return
    # As text, since pandas reads the numbers in a file's header as text and those down its side as numbers.
    first, second = ([str(label) for label in each[:length]] for each in (one, other))
    is_default = [str(number) for number in range(length)] in (first, second)
    if first != second and not (is_default and set(first).isdisjoint(second)):
        at = next(at for at in range(length) if first[at] != second[at])
        raise InputError(
            f"Two pandas objects that the model joins by position have different labels: {first[at]!r:.40} and "
            f"{second[at]!r:.40} at position {at:,}. Give them the same labels in the same order, as with "
            "b.reindex(a.index), or pass .to_numpy() if the positions are what you mean."
        )


def check_read_by_position(labels: Any, numbers: np.ndarray) -> None:
    """Refuse numbers that could be meant as labels, where that would pick other entries."""
    if labels is None or labels.dtype.kind not in "iuf":
        return
    labels, numbers = labels.to_numpy(), np.ravel(numbers)
    inside = numbers[(numbers >= 0) & (numbers < len(labels))]
    if len(differing := inside[labels[inside] != inside]) and np.isin(numbers, labels).all():
        raise InputError(
            f"A model indexes by position, but position {differing[0]} of this pandas object has the label "
            f"{labels[differing[0]]}. To index it by label, first reindex it by 0, 1, 2 and so on. To index it by "
            "position, pass .to_numpy()."
        )
