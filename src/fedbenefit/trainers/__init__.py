"""A trainer runs one client's local epochs."""
