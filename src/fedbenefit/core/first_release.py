"""The migration of a result folder from the first release, which kept no manifest.

Its files are recognised by their names. This list is closed: later files are in the manifest.
"""

import re
from contextlib import suppress
from pathlib import Path

_FILES = (
    "report.html",
    "provenance.json",
    "config.resolved.yaml",
    "figures/README.txt",
    "figures/fig[0-9][0-9].png",
    "figures/fig[0-9][0-9].pdf",
    "runs/*/*.npz",
    "tuning/*/*.json",
    "data/sources/[A-Z][A-Z].json",
    "data/sources/[A-Z][A-Z].zip",
    "data/*/default.npz",
    "data/*/onehot.npz",
    "data/*/crossed.npz",
    "data/*/objectives.json",
    "data/*/rows.parquet",
    "data/*/states/[A-Z][A-Z].parquet",
    "data/*/clients/[A-Z][A-Z].parquet",
    "logs/**/*.log",
    "benchmarks/**/*.tsv",
)


def files_of_first_release(folder: Path) -> list[str]:
    """What that release wrote in `folder`, by the path within it. In any other folder, nothing."""
    if not _was_used(folder):
        return []
    files = [file for pattern in _FILES for file in folder.glob(pattern)]
    files += filter(_is_result_table, folder.glob("tables/*.csv"))
    return [file.relative_to(folder).as_posix() for file in files]


def _was_used(folder: Path) -> bool:
    """By a whole study, by `Results.save`, or by a study that was stopped."""
    logs = [*folder.glob("logs/*.log"), *folder.glob("logs/*_state/*.log")]
    return bool(
        re.match(r'\{\s*"format": 1,\s*"study":', _start_of(folder / "provenance.json"))
        or ",federation,intervention," in _start_of(folder / "tables" / "benefit.csv")
        or any(re.fullmatch(r"(Started|Finished) [a-z]+_[a-z]+\.\n", _start_of(f)) for f in logs)
    )


def _is_result_table(file: Path) -> bool:
    header = _start_of(file).partition("\n")[0]
    return not header or not {"dataset", "synthetic"}.isdisjoint(header.split(","))


def _start_of(file: Path) -> str:
    with suppress(OSError), file.open(encoding="utf-8", errors="replace") as stream:
        return stream.read(4096)
    return ""
