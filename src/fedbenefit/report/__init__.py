"""Figures and the HTML report, drawn from the tables alone."""
