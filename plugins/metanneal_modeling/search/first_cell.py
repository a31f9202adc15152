"""Draws the cell that a move starts from: often one that a broken row depends on, or that has changed lately."""

from typing import NamedTuple

import numpy as np

from metanneal.parts import Random, Rows, unsigned
from metanneal_modeling.program.dependencies import NONE
from metanneal_modeling.search.editor import BIT, ONES, Editor
from metanneal_modeling.search.numbers import int64


class Focus(NamedTuple):
    """How a move's first cell is drawn. The rest of the time, any of its cells is as likely as another."""

    aim: float
    """How often it is a cell that a broken row depends on."""
    recall: float
    """How often, otherwise, it is a cell that has changed lately. Never during calibration."""


FOCUS, FOCUS_WITHOUT_OBJECTIVE = Focus(0.3, 0.5), Focus(0.5, 0.9)


class FirstCell(NamedTuple):
    editor: Editor
    rows: Rows
    cells: np.ndarray
    is_own: np.ndarray
    """For each cell of the state, whether it is one of `cells`."""
    focus: Focus
    share_of_ones: float
    """How often a bit is drawn from those that are 1, which are few in most models."""

    def draw(self, recalls: bool, rng: Random) -> tuple[int, int]:
        editor, graph = self.editor, self.editor.dependencies
        draw = rng.uniform()
        if draw < self.focus.aim:
            row = self.rows.broken_row(rng.uniform())
            if 0 <= row < graph.first_group - graph.first_row:
                cell, wanted = graph.random_variable(
                    graph.first_row + row, editor.memory.old, rng.uniform() < 0.7, rng
                )
                if cell != NONE and self.is_own[unsigned(cell)]:
                    return cell, wanted
        elif draw < self.focus.aim + (1 - self.focus.aim) * self.focus.recall and recalls:
            cell = editor.history.random_cell(rng)
            if cell != NONE and self.is_own[unsigned(cell)]:
                return cell, editor.history.earlier_value(cell, rng)
        cell = int64(self.cells[unsigned(rng.below(len(self.cells)))])
        if editor.counts[ONES] and editor.domains.has_trait(cell, BIT) and rng.uniform() < self.share_of_ones:
            one = int64(editor.ones[unsigned(rng.below(editor.counts[ONES]))])
            cell = one if self.is_own[unsigned(one)] else cell
        return cell, NONE
