"""How a state stores hidden units, how changes are applied to it, and how it is validated."""
