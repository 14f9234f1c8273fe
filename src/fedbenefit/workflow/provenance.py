"""The record of the study, the versions and the input files behind a result folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from fedbenefit.core.files import write_json, write_text

PROVENANCE, RESOLVED_STUDY = "provenance.json", "config.resolved.yaml"


def write_provenance(
    folder: Path, study: Mapping[str, Any], versions: Mapping[str, str], inputs: Mapping[str, str]
) -> None:
    """`study` is `Plan.resolved`, and `inputs` has the checksum of each file by its name."""
    write_json(folder / PROVENANCE, {"study": study, "versions": versions, "inputs": inputs})
    write_text(folder / RESOLVED_STUDY, yaml.safe_dump(study, sort_keys=False, allow_unicode=True))
