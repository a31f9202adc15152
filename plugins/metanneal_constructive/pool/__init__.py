"""The paper's pool of candidate units, which are placed through boundary dipoles."""
