"""Where temperatures come from: calibration, cooling over a budget, and parallel tempering."""
