"""The care of a result folder: which files are stale, which may be replaced, and which must go."""

import zipfile
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path

from fedbenefit.core.errors import UserError, warn
from fedbenefit.core.manifest import Manifest, Record
from fedbenefit.core.private import OWNER_ONLY
from fedbenefit.data.table.newcomer import check_federation_untouched
from fedbenefit.pipeline.plan import LISTED, SITE_LISTING
from fedbenefit.workflow.layout import Layout

_SUBFOLDERS = ("data", "decision", "tuning", "runs", "sweep", "tables", "figures", "sites")
# As `files.atomic` names them.
_PARTIAL_FILE = f".*.{'[0-9a-f]' * 8}.part"


class ResultFolder:
    """Files are named by their path within the folder, as in its manifest.

    Parameters
    ----------
    plan
        The study.
    directory
        The folder that the study's `output` starts from.
    """

    def __init__(self, plan: Layout, directory: Path = Path()) -> None:
        self.plan, self.path = plan, directory / plan.study.folder
        self._data_files = {file.resolve() for file in plan.table_files}

    @property
    def manifest(self) -> Manifest:
        """Read anew each time, since jobs add to it."""
        return Manifest(self.path)

    def check_writable(self, outputs: Collection[str]) -> None:
        """Refuse to replace or delete the study's data, or a file that is not ours."""
        if self.plan.table_files:
            data = [*self.plan.table_files, Path(self.plan.study.table.path or "").expanduser()]
            check_data_untouched(data, (self.path / name for name in outputs))
        for file in self.plan.federation_files:
            check_federation_untouched(file, self.path)
        self.manifest.check(outputs)

    def warn_of_remaking(self, reasons: dict[str, str]) -> None:
        if reasons:
            first = min(reasons)
            more = f" So are {len(reasons) - 1} more files." if len(reasons) > 1 else ""
            warn(f"{self.path / first} {reasons[first]}, and is made again.{more}")

    def clean_before_run(self, outputs: Collection[str]) -> None:
        """Delete what killed runs left, and keep rows from other users, even if this run fails."""
        for pattern in (_PARTIAL_FILE, *(f"{name}/**/{_PARTIAL_FILE}" for name in _SUBFOLDERS)):
            for file in self.path.glob(pattern):
                file.unlink(missing_ok=True)
        manifest = self.manifest
        for name in list(filter(_is_row_level, manifest.entries)):
            file = self.path / name
            if self._is_data(name) or not file.is_file():
                continue
            is_needed = self.plan.keeps_rows or name in outputs
            if _is_copy_of_rows(name) and not is_needed and not manifest.is_changed(name):
                manifest.delete([name])
            else:
                with suppress(PermissionError):  # It is a colleague's, in a shared folder.
                    file.chmod(OWNER_ONLY)

    def remove_leftovers(self, outputs: Iterable[str]) -> None:
        """After a whole study, delete our files from earlier settings."""
        manifest = self.manifest
        listed = () if self.plan.study.sweep else LISTED  # A sweep makes no decision.
        kept = [n for n in manifest.entries if n.startswith(listed) or self._is_data(n)]
        manifest.keep_only([*outputs, *kept])

    def undeclared_outputs(self, outputs: Collection[str], *, is_whole: bool) -> list[str]:
        """The sites' files, the trials of a stopped search, and what earlier settings left."""
        manifest = self.manifest
        names = {f"{name}.journal" for name in outputs if name.startswith("tuning/")}
        if SITE_LISTING in outputs:
            names |= {name for name in manifest.entries if name.startswith(LISTED)}
        if is_whole:
            names |= {
                name
                for name, entry in manifest.entries.items()
                if (entry.is_sealed or _is_copy_of_rows(name))
                and not (name in outputs or _is_log(name) or manifest.is_changed(name))
            }
        return sorted(n for n in names if (self.path / n).is_file() and not self._is_data(n))

    def _is_data(self, name: str) -> bool:
        return (self.path / name).resolve() in self._data_files


def stale_outputs(manifest: Manifest, record_of: Callable[[str], Record]) -> dict[str, str]:
    """The outputs that Snakemake would trust but must not, each with the reason."""
    found = {}
    for name, entry in manifest.entries.items():
        file = manifest.folder / name
        if name.startswith(LISTED):
            # Snakemake knows only their listing.
            if manifest.is_changed(name):
                found[SITE_LISTING] = "lists a file that is missing or changed"
        elif _is_log(name) or not file.is_file():
            continue
        elif (record := record_of(name)) is None or not entry.agrees_with(record):
            found[name] = "has no record in .snakemake/ of the data and settings behind it"
        elif manifest.is_changed(name) or (not entry.is_sealed and _is_broken(file)):
            found[name] = "is damaged or changed"
    return found


def check_data_untouched(data: Iterable[Path], outputs: Iterable[Path]) -> None:
    """The data may even be a table of ours. `data` has the files, and their folder if given."""
    given = {path.resolve() for path in data}
    for output in map(Path.resolve, outputs):
        if output in given or (output.parent in given and output.suffix in (".csv", ".parquet")):
            raise UserError(
                f"The results would write {output}, where the study's data are. "
                "Move the data, or write the results to another folder."
            )


def _is_broken(file: Path) -> bool:
    """For a file that a killed run left without a checksum."""
    return not file.stat().st_size or (file.suffix == ".npz" and not zipfile.is_zipfile(file))


def _is_log(name: str) -> bool:
    return name.startswith(("logs/", "benchmarks/"))


def _is_copy_of_rows(name: str) -> bool:
    return name.startswith("data/") and name.endswith((".parquet", ".npz"))


def _is_row_level(name: str) -> bool:
    """A run holds a prediction per test row."""
    return _is_copy_of_rows(name) or name.startswith("runs/")
