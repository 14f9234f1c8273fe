"""The files that follow from a study's stored decisions."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fedbenefit.core.csvfiles import write_table
from fedbenefit.core.files import write_json
from fedbenefit.decision.stored import Decision
from fedbenefit.pipeline.plan import SITE_LISTING
from fedbenefit.pipeline.publish import tables_of, write_sites


def write_decision_files(
    decisions: Sequence[Decision],
    study: Mapping[str, Any],
    reading: Mapping[str, Any],
    folder: Path,
) -> None:
    """`Plan.decision_files`, each site's folder, and the listing of what those folders hold."""
    for name, table in tables_of(decisions).items():
        write_table(table, folder / "tables" / f"{name}.csv")
    files = write_sites(decisions, study, reading, folder)
    names = [file.relative_to(folder).as_posix() for file in files]
    write_json(folder / SITE_LISTING, {"files": names})
