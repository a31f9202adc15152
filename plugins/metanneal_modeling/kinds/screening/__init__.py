"""A move on arrays and orderings that estimates many changes from tables, and proposes one that passes."""
