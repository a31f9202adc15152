"""All that a plugin needs in order to add an operation, a kind of variable or a move to models."""

from metanneal_modeling.expressions.operation import Operation
from metanneal_modeling.program.cells import Input, Journal, Output, Place
from metanneal_modeling.search.editor import Editor
from metanneal_modeling.search.moves import ModelMove
from metanneal_modeling.variables import VariableKind

__all__ = ["Editor", "Input", "Journal", "ModelMove", "Operation", "Output", "Place", "VariableKind"]
