"""The features of windows among which a compact network chooses."""
