"""Permutations and subsets: vectors whose elements all differ."""
