"""Round trips through cities: their distances, space, moves and cost."""
