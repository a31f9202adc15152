"""What a chain minimises: costs and constraints, how a change to them is scored, and penalty weights."""
