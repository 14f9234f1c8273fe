"""Holding a binary decision to a fairness limit, by shifting its threshold. It is optional."""
