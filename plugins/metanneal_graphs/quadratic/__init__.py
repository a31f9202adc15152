"""Cuts and QUBOs: their costs, their moves, and replicas that share a vector register."""
