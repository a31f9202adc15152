"""The compiled parts: the state, its size, the forward pass, refitting and structural edits."""
