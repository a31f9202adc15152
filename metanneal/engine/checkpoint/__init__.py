"""Writing a run to a file, recognising it again, and resuming it."""
