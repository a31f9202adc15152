"""The annealing loop itself: one step, the choice of move, the best state and the counters."""
