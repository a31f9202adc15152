"""`study`: settings against one another, over problems and seeds."""

from metanneal.learning.studies.outcome import Study
from metanneal.learning.studies.run import study

__all__ = ["Study", "study"]
