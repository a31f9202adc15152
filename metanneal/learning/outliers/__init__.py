"""Tells glitches from real values in a heavy tail. docs/unusual-values.md has the rules."""
