"""Whether a table's rows are independent. Subjects, an order in time and copies each decide how rows are held out."""

from metanneal.learning.dependence.finding import Dependence, dependence_of
from metanneal.learning.dependence.folds import Split, for_classes, held_out_folds, is_count, splits_of
from metanneal.learning.dependence.subjects import has_own_offsets, may_name_subjects

__all__ = [
    "Dependence",
    "Split",
    "dependence_of",
    "for_classes",
    "has_own_offsets",
    "held_out_folds",
    "is_count",
    "may_name_subjects",
    "splits_of",
]
