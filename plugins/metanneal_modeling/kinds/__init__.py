"""The kinds of variable, each with its workspace, its moves and its picture."""
