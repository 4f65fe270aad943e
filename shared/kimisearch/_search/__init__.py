"""A search as plain values: its checked arguments, its filters and its results."""
