"""The compiled code that evaluates a network, in float32, on one SIMD vector of rows (a block) at a time."""
