"""Checks of a client's typed rows. Each gives findings, and two of them also repair the rows."""
