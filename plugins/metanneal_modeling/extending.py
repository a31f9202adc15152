"""All that a plugin needs in order to add an operation, a kind of variable, a move or a solver to models."""

from metanneal_modeling.expressions.operation import Operation
from metanneal_modeling.linear.program import LinearModel, LinearProgram
from metanneal_modeling.program.cells import Input, Journal, Output, Place
from metanneal_modeling.search.editor import Editor
from metanneal_modeling.search.moves import ModelMove
from metanneal_modeling.variables import VariableKind

__all__ = [
    "Editor",
    "Input",
    "Journal",
    "LinearModel",
    "LinearProgram",
    "ModelMove",
    "Operation",
    "Output",
    "Place",
    "VariableKind",
]
