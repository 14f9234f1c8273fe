"""Metrics, intervals, verdicts and claims, all computed from counts."""
