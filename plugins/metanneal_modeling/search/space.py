"""A model's space: one array that holds every variable. It is float64 if any is real, and else int64."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from metanneal.errors import InputError
from metanneal.parts import Space, as_state
from metanneal_modeling.expressions.nodes import Node
from metanneal_modeling.plans import Plan, plans_of
from metanneal_modeling.program.dependencies import NONE
from metanneal_modeling.program.memory import new_memory
from metanneal_modeling.program.program import Program
from metanneal_modeling.program.stages import Pool
from metanneal_modeling.search import editor
from metanneal_modeling.search.first_scale import shrunk
from metanneal_modeling.search.workspaces import followers_of
from metanneal_modeling.values import checked_cells, random_cells
from metanneal_modeling.variables import VariableKind


def _trait_flags(variable: VariableKind) -> int:
    flags = {
        editor.REAL: variable.is_real,
        editor.CATEGORICAL: variable.is_categorical,
        editor.DISTINCT: variable.is_distinct,
        editor.INDEPENDENT: variable.is_independent,
        editor.BIT: variable.is_binary and variable.is_independent,
    }
    return sum(flag for flag, is_set in flags.items() if is_set)


@attrs.frozen(eq=False, slots=False)
class ModelSpace(Space):
    variables: Sequence[VariableKind]
    fixed: np.ndarray
    """Each cell's pinned value, or NaN."""
    given_start: np.ndarray
    """Each cell's starting value, or NaN."""
    objective: Node
    neighbours: Mapping[int, np.ndarray]
    """By the number of a permutation variable."""
    program: Program
    guides: Mapping[str, Any]
    """By the name of a variable, what its `guide` found."""
    choose_moves: Callable[["ModelSpace"], list[Any]]
    draw: Callable[[Any, np.ndarray], None] | None
    reach: float
    """How far from 0 the quantities are sought at first, or infinity."""
    quadratic: Any = None
    """Its `QuadraticForm`, if it has one."""
    equalities: Any = None
    inequalities: Any = None
    """Each is `LinearRows`, if it has any."""
    start_share: float = 1.0
    """How much of a random amount a start keeps."""
    answer: Callable[[dict[str, Any]], Any] | None = None
    highest: np.ndarray | None = None
    """For each cell, a limit below its variable's own that moves keep to."""

    @property
    def dtype(self) -> Any:
        return np.float64 if any(each.is_real for each in self.variables) else np.int64

    def start(self, rng: np.random.Generator) -> np.ndarray:
        drawn = np.concatenate(
            [random_cells(each, rng, self.reach) for each in self.variables], dtype=np.float64
        )
        drawn = shrunk(self, drawn, self.start_share) if self.start_share < 1 else drawn
        return self.with_fixed(np.where(np.isnan(self.given_start), drawn, self.given_start))

    def with_fixed(self, state: np.ndarray) -> np.ndarray:
        parts = [each.with_fixed(state[each.cells], self.fixed[each.cells]) for each in self.variables]
        return np.concatenate(parts).astype(self.dtype)

    def validate(self, state: Any) -> np.ndarray:
        state = as_state(state, self.fixed.shape, self.dtype)
        for variable in self.variables:
            values, fixed = state[variable.cells], self.fixed[variable.cells]
            checked_cells(variable, "The state", values)
            if (is_moved := ~np.isnan(fixed) & (fixed != values)).any():
                element = int(is_moved.argmax())
                raise InputError(
                    f"The state gives {variable.label(element)} the value {values[element]:g}, "
                    f"but it is fixed at {fixed[element]:g}."
                )
        return state

    def decode(self, state: np.ndarray) -> Any:
        values = {variable.name: plans_of(variable).shown(Plan(state)) for variable in self.variables}
        return self.answer(values) if self.answer else values

    def drawing(self) -> Callable[[Any, np.ndarray], None] | None:
        return self.draw

    def kernel(self, state: np.ndarray) -> editor.Editor:
        program = self.program
        memory = new_memory(program.words, program.block_count, program.links, program.numbers)
        workspaces = {each: each.workspace(state, self.guides[each.name]) for each in self.variables}
        followers = followers_of(workspaces, state)
        return editor.new_editor(self.domains, program.dependencies, memory, followers, state)

    def default_moves(self) -> list[Any]:
        return self.choose_moves(self)

    @functools.cached_property
    def domains(self) -> editor.Domains:
        variables, is_fixed = self.variables, ~np.isnan(self.fixed)
        bounds = zip(*(each.flat_bounds() for each in variables), strict=True)
        low, high = (
            np.where(is_fixed, self.fixed, np.concatenate(side)).astype(self.dtype) for side in bounds
        )
        high = high if self.highest is None else np.minimum(high, self.highest).astype(self.dtype)
        is_free = low < high
        allowed, axes, neighbours = Pool(np.bool_), Pool(np.int64), Pool(np.int32)
        table, position_count = np.zeros((len(variables), editor.NEIGHBOURS + 1), np.int64), 0
        for number, (each, row) in enumerate(zip(variables, table, strict=True)):
            options = int(each.high.max(initial=0)) + 1 if not each.is_real else 0
            if self.highest is not None and each.is_categorical and each.allowed is None:
                options = min(options, int(high[each.cells].max(initial=0)) + 1)
            row[[editor.FIRST, editor.SIZE]] = each.first, each.size
            row[[editor.OPTIONS, editor.POSITIONS, editor.ALLOWED, editor.NEIGHBOURS]] = (
                options,
                position_count,
                NONE,
                NONE,
            )
            if each.is_distinct:
                position_count += options
            if each.allowed is not None:
                row[editor.ALLOWED] = allowed.add(each.allowed)
                is_free[each.cells] &= each.allowed.sum(axis=1) > 1
            if number in self.neighbours:
                row[editor.NEIGHBOURS] = neighbours.add(self.neighbours[number])
            long_axes = [
                (length, int(np.prod(each.shape[at + 1 :])))
                for at, length in enumerate(each.shape)
                if length > 1
            ]
            row[[editor.AXES, editor.AXIS_COUNT]] = (
                axes.add(np.array(long_axes, np.int64)) // 2,
                len(long_axes),
            )
        free = np.flatnonzero(is_free)
        table[:, editor.FREE_BEGIN] = np.searchsorted(free, table[:, editor.FIRST])
        table[:, editor.FREE_END] = np.searchsorted(free, table[:, editor.FIRST] + table[:, editor.SIZE])
        variable_of = np.repeat(np.arange(len(variables), dtype=np.int32), table[:, editor.SIZE])
        kinds = list(dict.fromkeys(map(type, variables)))
        return editor.Domains(
            variables=table,
            variable_of=variable_of,
            traits=np.array(list(map(_trait_flags, variables)), np.int8)[variable_of],
            kind_of=np.array([kinds.index(type(each)) for each in variables], np.int16)[variable_of],
            low=low,
            high=high,
            allowed=allowed.joined(),
            free=free.astype(np.int32),
            rank_in_free=np.where(is_free, np.cumsum(is_free) - 1, NONE).astype(np.int32),
            axes=axes.joined()[:-1].reshape(-1, 2),
            neighbours=neighbours.joined(),
            position_count=position_count,
            reach=float(self.reach),
        )
