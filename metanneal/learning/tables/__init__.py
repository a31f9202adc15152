"""Tables as people have them: text files, workbooks and Parquet. docs/tables.md has the rules."""

from metanneal.learning.tables.dataset import Dataset, read_dataset, read_like
from metanneal.learning.tables.features import read_features, read_known_target
from metanneal.learning.tables.reading import Reading

__all__ = ["Dataset", "Reading", "read_dataset", "read_features", "read_known_target", "read_like"]
