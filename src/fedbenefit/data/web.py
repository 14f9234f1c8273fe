"""An HTTP download with time-outs, retries and progress."""

import logging
from pathlib import Path

import requests
from requests.adapters import HTTPAdapter
from tqdm import tqdm
from urllib3.util import Retry

from fedbenefit.core.errors import UserError

CONNECT_TIMEOUT = 10.0
TIMEOUT = 30.0  # seconds of silence that end one attempt; a proxy may first scan the whole file
TRIES = 4


class _Patient(Retry):
    def get_backoff_time(self) -> float:
        """Limits on requests are mostly counted by the minute, so a 429 needs a long wait."""
        if self.history and self.history[-1].status == 429:
            return self.backoff_factor * 20 * 2 ** len(self.history)
        return super().get_backoff_time()


RETRY = _Patient(
    total=TRIES - 1,
    connect=1,
    read=1,
    backoff_factor=0.5,
    status_forcelist=(408, 429, *range(500, 600)),
    raise_on_status=False,
    retry_after_max=600,
)
# Its notes on retries quote the URL's query, which may hold a token.
logging.getLogger("urllib3").setLevel(logging.ERROR)


def get(url: str, path: Path) -> None:
    """Write the body of `url` to `path`, or say why not, never quoting the URL's credentials."""
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=RETRY))
        try:
            # `Retry` stops watching once the body begins.
            for _ in range(TRIES):
                with session.get(url, stream=True, timeout=(CONNECT_TIMEOUT, TIMEOUT)) as response:
                    if _save(response, path):
                        return
        except requests.exceptions.SSLError:
            raise UserError("no secure connection could be made (TLS error)") from None
        except (requests.ConnectionError, requests.Timeout):
            raise UserError("the site is unreachable or does not answer") from None
        except (requests.RequestException, ValueError) as error:
            raise UserError(f"the request failed ({type(error).__name__})") from None
    raise UserError("the download was truncated, as the server stopped sending")


def _save(response: requests.Response, path: Path) -> bool:
    """Whether the whole body arrived."""
    if response.status_code == 404:
        raise UserError("the server has no such file (HTTP 404). Check the year and the address")
    if response.status_code == 429:
        raise UserError("the server asks for fewer requests (HTTP 429). Try again later")
    if response.status_code != 200:
        raise UserError(f"the server answered HTTP {response.status_code}")
    size = response.raw.length_remaining
    with path.open("wb") as file, tqdm.wrapattr(file, "write", size, mininterval=5) as counted:
        try:
            for chunk in response.iter_content(1 << 16):
                counted.write(chunk)
        except requests.RequestException:
            return False
    return True
