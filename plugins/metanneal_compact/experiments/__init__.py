"""Weight annealing against topology annealing, with everything else held equal."""

from metanneal_compact.experiments.from_scratch import FromScratch
from metanneal_compact.experiments.trained_start import WeightsAgainstTopology

__all__ = ["FromScratch", "WeightsAgainstTopology"]
