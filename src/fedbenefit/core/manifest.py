"""The list of the files that fedbenefit wrote in a result folder. It touches no others."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from fedbenefit.core.errors import UserError
from fedbenefit.core.files import read_json, sha256, write_json
from fedbenefit.core.first_release import files_of_first_release

NAME = "fedbenefit-files.json"
# What tells the job that wrote a file: when Snakemake ended it, or a hash of its inputs.
Record = float | str | None


@dataclass(frozen=True)
class Entry:
    """A file is claimed before it is written, and sealed with its checksum afterwards."""

    sha256: str | None = None
    record: Record = None

    @property
    def is_sealed(self) -> bool:
        return self.sha256 is not None

    def agrees_with(self, record: Record) -> bool:
        """Snakemake's jobs claim their files without a record, since it comes at their end."""
        return self.record == record or self == Entry()


class Manifest:
    """Files are named by their path within the folder."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.file = folder, folder / NAME
        self.entries = self._read()

    def _read(self) -> dict[str, Entry]:
        if not self.file.exists():
            # They stay unsealed, so they are replaced but not deleted.
            return dict.fromkeys(files_of_first_release(self.folder), Entry())
        try:
            listed = read_json(self.file)["files"]
            return {name: Entry(**listed[name]) for name in listed if _is_inside(name)}
        except (ValueError, KeyError, TypeError, AttributeError):
            raise UserError(
                f"{self.file} is damaged, so it is not known which files may be replaced. "
                "Restore it, or write the results to another folder."
            ) from None

    def check(self, names: Iterable[str]) -> None:
        """Raise if writing these would replace somebody else's file."""
        found = [n for n in names if n not in self.entries and os.path.lexists(self.folder / n)]
        if found:
            more = f" and {len(found) - 1} more" if len(found) > 1 else ""
            raise UserError(
                f"The results would replace {self.folder / min(found)}{more}, which fedbenefit "
                "did not write. Move what is in the way, or write the results to another folder."
            )

    def claim(self, names: Iterable[str], record: Record = None) -> None:
        """Before writing, so that a run that is killed knows its files again."""
        self.check(names := list(names))
        self.entries |= dict.fromkeys(names, Entry(record=record))
        self._save()

    def seal(
        self, names: Iterable[str], record_of: Callable[[str], Record] = lambda _: None
    ) -> None:
        """After writing."""
        for name in names:
            if (self.folder / name).is_file():
                self.entries[name] = Entry(sha256(self.folder / name), record_of(name))
            else:
                self.entries.pop(name, None)
        self._save()

    def is_sealed_with(self, name: str, record: Record) -> bool:
        entry = self.entries.get(name, Entry())
        return entry.is_sealed and entry.record == record

    def is_changed(self, name: str) -> bool:
        """Whether a sealed file has been edited or deleted since."""
        entry, file = self.entries.get(name, Entry()), self.folder / name
        return entry.is_sealed and not (file.is_file() and sha256(file) == entry.sha256)

    def delete(self, names: Iterable[str]) -> None:
        """These files, and the folders that this leaves empty."""
        for name in list(names):
            (self.folder / name).unlink(missing_ok=True)
            self.entries.pop(name, None)
            for parent in Path(name).parents[:-1]:
                with suppress(OSError):
                    (self.folder / parent).rmdir()
        self._save()

    def keep_only(self, names: Iterable[str], within: tuple[str, ...] = ("",)) -> None:
        """Delete our other files whose names start with `within`, unless they have been edited."""
        kept, leftovers = set(names), []
        # Not by name alone: some file systems keep an earlier spelling of a folder.
        inodes = {(self.folder / n).stat().st_ino for n in kept if (self.folder / n).exists()}
        for name in [n for n in self.entries if n.startswith(within) and n not in kept]:
            file = self.folder / name
            if not self.entries[name].is_sealed and file.exists():
                continue
            if file.is_file() and not self.is_changed(name) and file.stat().st_ino not in inodes:
                leftovers.append(name)
            del self.entries[name]
        self.delete(leftovers)

    def _save(self) -> None:
        files = {
            name: {key: value for key, value in asdict(entry).items() if value is not None}
            for name, entry in sorted(self.entries.items())
        }
        write_json(self.file, {"files": files})


@contextmanager
def writing(folder: Path, names: Iterable[str], within: tuple[str, ...] = ()) -> Iterator[None]:
    """For a block that writes these files, in place of all ours that start with `within`."""
    names = list(names)
    try:
        Manifest(folder).claim(names)
        try:
            yield
        finally:
            Manifest(folder).seal(names)
        Manifest(folder).keep_only(names, within)
    except OSError as error:
        raise UserError(
            f"Cannot write in {folder}: {error.strerror}. Make room there, or use another folder."
        ) from None


def _is_inside(name: str) -> bool:
    return not Path(name).is_absolute() and ".." not in Path(name).parts
