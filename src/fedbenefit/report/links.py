"""Where a site's files are in a study's folder, for those who write them and for links."""

import re
from urllib.parse import quote

from fedbenefit.core.names import slug

_UNSAFE = re.compile(
    r'[<>:"/\\|?*]|^[. ]|[. ]$|^$|^(con|prn|aux|nul|(com|lpt)[0-9¹²³]) *(\.|$)', re.IGNORECASE
)


def site_folder(client: str, dataset: str = "") -> str:
    """`dataset` is given only in a study that has several."""
    return "/".join(filter(None, ["sites", dataset, folder_name(client)]))


def site_link(client: str, dataset: str = "") -> str:
    """From the report to a site's page."""
    return quote(f"{site_folder(client, dataset)}/answer.html")


def folder_name(client: str) -> str:
    """The client's own name, if Linux, macOS and Windows all take it."""
    if client.isprintable() and len(client.encode()) <= 100 and not _UNSAFE.search(client):
        return client
    # A slug keeps a plain word as it is, but Windows reserves some, such as AUX.
    return slug(client) if slug(client) != client else slug(f"{client} ")
