"""Fingerprints of the code that a job runs, since Snakemake does not follow imports."""

import functools
import hashlib
import re
from pathlib import Path

_SOURCE = Path(__file__).parents[2]
_IMPORT = re.compile(r"^\s*from (fedbenefit[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
# These only report errors, so they change no result.
_IGNORED = {"fedbenefit.core.errors", "fedbenefit.workflow.job"}


@functools.cache
def fingerprint(*sources: Path | str) -> str:
    """A hash of some files and library modules, and of all library modules that they import."""
    files = (source.read_bytes() for source in sources if isinstance(source, Path))
    texts = {"": b"".join(files).decode(errors="backslashreplace")}
    pending = [*(source for source in sources if isinstance(source, str)), *_imports(texts[""])]
    while pending:
        module = pending.pop()
        if module not in texts and module not in _IGNORED:
            texts[module] = _text(module)
            pending += _imports(texts[module])
    digest = hashlib.sha256()
    for module in sorted(texts):
        digest.update(texts[module].encode())
    return digest.hexdigest()[:16]


@functools.cache
def _text(module: str) -> str:
    """A module's source, followed by the templates beside it if it names their folder."""
    path = _SOURCE.joinpath(*module.split(".")).with_suffix(".py")
    if not path.is_file() and "." in module:  # The top package only names the public API.
        path = path.with_suffix("") / "__init__.py"
    text = path.read_text(encoding="utf-8") if path.is_file() else ""
    templates = sorted(path.parent.glob("templates/[!.]*")) if '"templates"' in text else []
    return text + "".join(file.read_text(encoding="utf-8") for file in templates)


@functools.cache
def _imports(text: str) -> tuple[str, ...]:
    """Each imported name counts as a possible module too: `from fedbenefit.core import rates`."""
    found = []
    for package, names in _IMPORT.findall(text):
        found += [package, *(f"{package}.{name}" for name in re.findall(r"\b[a-z_]+\b", names))]
    return tuple(found)
