"""What `Solution.explain` finds."""
