"""Building a chain, running it in chunks, and running several on threads, processes or a cluster."""
