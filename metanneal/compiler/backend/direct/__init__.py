"""Compiles a small subset of Python straight to LLVM, in a twentieth of numba's time, for code that is used once.

A function that leaves the subset is compiled by numba, and called by its address.
"""
