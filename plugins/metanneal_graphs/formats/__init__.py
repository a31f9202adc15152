"""Readers of the files in which graph problems are published."""
