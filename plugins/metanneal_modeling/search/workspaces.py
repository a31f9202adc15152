"""Keeps each variable's workspace up to date. Each is compiled apart, so the loop is the same whichever there are."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from metanneal.parts import Alike, CompiledApart
from metanneal_modeling.variables import VariableKind


class _Follower(NamedTuple):
    follow: CompiledApart
    first: int
    elements: np.ndarray
    """Room for all of the variable's."""

    def update(self, state: np.ndarray, edit: np.ndarray) -> None:
        """Tell the workspace which of its variable's elements an edit has changed."""
        size, count = len(self.elements), 0
        if size:
            for at in range(1, 2 * int(edit[0]), 2):
                element = int(edit[at]) - self.first
                if 0 <= element < size:
                    self.elements[count] = element
                    count += 1
        if count:
            self.follow(state[self.first : self.first + size], self.elements[:count])


class _NoWorkspace(NamedTuple):
    """Stands in where a model has none, since `Alike` takes its type from an item."""

    def follow(self, values: np.ndarray, elements: np.ndarray) -> None:
        pass


def followers_of(workspaces: Mapping[VariableKind, Any], state: np.ndarray) -> Alike:
    def follower(workspace: Any, first: int, size: int) -> _Follower:
        elements = np.zeros(size, np.int64)
        return _Follower(CompiledApart(workspace.follow, state, elements), first, elements)

    followers = [
        follower(workspace, each.first, each.size)
        for each, workspace in workspaces.items()
        if workspace is not None
    ]
    return Alike(followers or [follower(_NoWorkspace(), 0, 0)])


def workspace_among(followers: Alike, variable: VariableKind) -> Any:
    """None if the variable has none."""
    own = (each for each in followers if each.first == variable.first and len(each.elements))
    return next((each.follow.method.__self__ for each in own), None)
