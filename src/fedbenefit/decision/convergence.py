"""Turning the solvers' warnings into findings, which reach the tables and the pages."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from fedbenefit.core.findings import ConvergenceWarning, Finding


@contextmanager
def convergence_findings(client: str = "") -> Iterator[list[Finding]]:
    """A list that holds, after the block, a finding for each solver that did not converge in it."""
    findings: list[Finding] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        yield findings
    for warning in caught:
        if warning.category is not ConvergenceWarning:
            warnings.warn_explicit(
                warning.message, warning.category, warning.filename, warning.lineno
            )
            continue
        findings.append(
            Finding(
                check="not_converged",
                problem=f"{warning.message} did not converge, so the figures may be off.",
                remedy="Look for an input with extreme values, or one that gives the outcome away.",
                client=client,
            )
        )
    findings[:] = dict.fromkeys(findings)
