"""Finds the variables that choose each task's machine and switch it on, and what their values mean for it."""

import math
from typing import NamedTuple

import numpy as np

from metanneal_modeling.expressions.evaluation import Evaluator
from metanneal_modeling.expressions.tables import read_only
from metanneal_modeling.kinds.schedules.timing import DURATIONS, MACHINES, PRESENT
from metanneal_modeling.kinds.schedules.variable import Schedule
from metanneal_modeling.program.cells import Placement
from metanneal_modeling.program.dependencies import NONE
from metanneal_modeling.search.editor import ALLOWED, BIT, CATEGORICAL, FIRST, INDEPENDENT, OPTIONS
from metanneal_modeling.search.space import ModelSpace

_MOST_INPUTS = 8
_LARGEST_TABLE = 5_000_000


class Options(NamedTuple):
    """Moves only plan with it, so it may be inexact where a duration depends on further variables."""

    choices: np.ndarray
    """For each task, the cell that chooses its machine and no other task's, or NONE."""
    switches: np.ndarray
    """For each task, the bit without which it is absent or takes no time, or NONE."""
    machines: np.ndarray
    durations: np.ndarray
    """Both are tasks by the values of the choice. A value that is not allowed takes for ever."""


def _cells_below(first: int, size: int, space: ModelSpace, traits: int) -> np.ndarray:
    """For each of these words of memory, a free cell with these traits that it is computed from, or NONE."""
    graph, domains, found = space.program.dependencies, space.domains, np.full(size, NONE)
    tasks, nodes = np.arange(size), np.arange(first, first + size)
    while 0 < len(nodes) <= _MOST_INPUTS * size:
        is_cell = nodes < graph.variable_cells
        cells = nodes[is_cell]
        is_wanted = (domains.traits[cells] & traits == traits) & (domains.rank_in_free[cells] != NONE)
        found[tasks[is_cell][is_wanted]] = cells[is_wanted]
        counts = graph.input_starts[nodes + 1] - graph.input_starts[nodes]
        counts[is_cell | (counts > _MOST_INPUTS)] = 0
        firsts = np.repeat(graph.input_starts[nodes] - (np.cumsum(counts) - counts), counts)
        tasks, nodes = np.repeat(tasks, counts), graph.inputs[firsts + np.arange(len(firsts))]
    return found


def cells_of(variable: Schedule, placement: Placement, space: ModelSpace) -> tuple[np.ndarray, np.ndarray]:
    """Each task's choice, and a bit that may be its switch."""
    size, inputs = variable.size, placement.inputs
    choices = _cells_below(inputs[MACHINES].first, size, space, CATEGORICAL | INDEPENDENT)
    _, places, counts = np.unique(choices, return_inverse=True, return_counts=True)
    choices[counts[places] > 1] = NONE
    if size * (space.domains.high[choices[choices != NONE]].max(initial=0) + 1) > _LARGEST_TABLE:
        choices[:] = NONE
    source = inputs[DURATIONS if variable.timing.shop.is_sure.all() else PRESENT]
    switches = _cells_below(source.first, size, space, BIT)
    return choices, np.where(np.isin(switches, choices), NONE, switches)


def options_of(variable: Schedule, placement: Placement, space: ModelSpace) -> Options:
    (choices, switches), domains = cells_of(variable, placement, space), space.domains
    evaluate = Evaluator([variable.machines, variable.durations, variable.present])
    state, cells = space.start(np.random.default_rng(0)), choices[choices != NONE]
    state[switches[switches != NONE]] = 0
    _, durations, present = evaluate(state)
    switches[durations * present > 0] = NONE
    state[switches[switches != NONE]] = 1
    details, columns = domains.variables[domains.variable_of[cells]], []
    rows = details[:, ALLOWED] + (cells - details[:, FIRST]) * details[:, OPTIONS]
    for option in range(int(domains.high[cells].max(initial=0)) + 1):
        is_allowed = (domains.low[cells] <= option) & (option <= domains.high[cells])
        is_masked = is_allowed & (details[:, ALLOWED] != NONE)
        is_allowed[is_masked] = domains.allowed[rows[is_masked] + option]
        state[cells[is_allowed]] = option
        machines, durations, _ = evaluate(state)
        durations = durations.astype(float)
        durations[np.flatnonzero(choices != NONE)[~is_allowed]] = math.inf
        columns.append((machines, durations))
    tables = (np.column_stack(each) for each in zip(*columns, strict=True))
    return Options(*map(read_only, (choices, switches, *tables)))
