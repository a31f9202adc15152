"""The change in cost (delta) when one weight changes, computed from caches without a full forward pass."""
