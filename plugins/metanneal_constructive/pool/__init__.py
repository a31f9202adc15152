"""The paper's pool of candidate units, which are placed through boundary dipoles."""

from metanneal_constructive.pool.candidates import Pool

__all__ = ["Pool"]  # Estimators pickled by 0.1.0 look for it here.
