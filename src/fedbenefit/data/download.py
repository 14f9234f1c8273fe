"""One file from a site or its mirror into a cache that studies share."""

import hashlib
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote, urlsplit

from fedbenefit.core.errors import UserError
from fedbenefit.core.files import atomic

Validator = Callable[[Path], object]
ELSEWHERE = (
    "Take the files from elsewhere with `--config mirror=FOLDER_OR_URL`, "
    "or run `make demo`, which needs no download."
)


def fetch(
    relative: str, *, origin: str, mirror: str | None, cache: Path, validate: Validator
) -> Path:
    """Return `cache / relative`, first copying it from `mirror`, or else `origin`, if need be.

    `validate` raises UserError for a file that must not be used. Such a file never enters the
    cache, and one that went bad there is fetched again.
    """
    target = Path(cache) / relative
    if _is_valid(target, validate):
        return target
    with locked(cache, relative):
        if _is_valid(target, validate):  # another job fetched it while this one waited
            return target
        target.unlink(missing_ok=True)
        with atomic(target) as scratch:
            source = _transfer(mirror or origin, relative, scratch)
            if _is_web_page(scratch):
                raise UserError(
                    f"{source} gave an HTML page in place of the file. The site may be down, or "
                    f"a proxy may want a login. Try again later. {ELSEWHERE}"
                )
            try:
                validate(scratch)
            except UserError as error:
                raise UserError(f"{source} was not cached. {error}") from None
    return target


def _is_valid(path: Path, validate: Validator) -> bool:
    if not path.is_file():
        return False
    try:
        validate(path)
    except UserError:
        return False
    return True


@contextmanager
def locked(cache: Path, name: str) -> Iterator[None]:
    """Keep other processes away from one entry of the cache while it is written."""
    from filelock import FileLock

    folder = Path(cache) / ".locks"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / _digest(name)):
            yield
    except OSError as error:
        raise UserError(
            f"Cannot store a download in {cache}: {error}. "
            "Check the space and permissions there, or set `cache` to another folder."
        ) from None


def local_folder(mirror: str) -> Path | None:
    """The folder that `mirror` names, or None if it is an http(s) URL."""
    if "://" not in mirror:
        return Path(mirror).expanduser()
    try:
        parts = urlsplit(mirror)
        if parts.scheme == "file":
            host = "" if parts.netloc == "localhost" else parts.netloc
            return Path(unquote(host + parts.path))
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return None
    except ValueError:
        pass
    # The value is not repeated: a URL that does not parse cannot be cleared of its password.
    raise UserError("The mirror must be a folder, or a valid file://, http:// or https:// URL.")


def mirror_key(mirror: str) -> str:
    """A folder name that stands for one mirror and gives none of its credentials away."""
    folder = local_folder(mirror)
    return _digest(mirror.rstrip("/") if folder is None else str(folder.resolve()))


def without_credentials(mirror: str) -> str:
    """`mirror` with no user, password or query, for messages and records."""
    if local_folder(mirror) is not None:
        return mirror
    parts = urlsplit(mirror)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _transfer(site: str, relative: str, scratch: Path) -> str:
    """Copy the file to `scratch`, and return its source as the user may see it."""
    folder = local_folder(site)
    if folder is not None:
        return _copy(folder, relative, scratch)

    from fedbenefit.data import web

    parts = urlsplit(site)
    url = parts._replace(path=f"{parts.path.rstrip('/')}/{relative}").geturl()
    shown = without_credentials(url)
    print(f"Downloading {shown}", file=sys.stderr, flush=True)
    try:
        web.get(url, scratch)
    except UserError as error:
        raise UserError(f"Could not download {shown}: {error}. {ELSEWHERE}") from None
    return shown


def _copy(folder: Path, relative: str, scratch: Path) -> str:
    if not folder.is_dir():
        raise UserError(f"The mirror folder {folder} does not exist. Check the path in `mirror`.")
    source = folder / relative
    if not source.is_file():
        inner = next((sub for sub in folder.iterdir() if (sub / relative).is_file()), None)
        fix = f"Did you mean mirror={inner}?" if inner else "Add it, or name another mirror."
        raise UserError(f"The mirror folder {folder} has no file {relative}. {fix}")
    shutil.copyfile(source, scratch)
    return str(source)


def _is_web_page(path: Path) -> bool:
    with path.open("rb") as stream:
        start = stream.read(512)
    # No zip, CSV or JSON file begins with a tag.
    return start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")
