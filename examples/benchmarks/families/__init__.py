"""Public benchmark families of operations research: their files, models, hand-written deltas and peers."""
