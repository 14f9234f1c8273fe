"""An HTTP download with time-outs, retries and progress."""

import sys
import threading
import time
from concurrent.futures import Future
from pathlib import Path

import requests

PATIENCE = 11.0  # seconds without progress, over all attempts, before giving up
TIMEOUT = 6.0  # seconds of silence that end one attempt
PAUSES = (0.25, 0.75, 2.0)  # seconds before each retry
REPORT_EVERY = 5.0


class TransferError(Exception):
    """Why a download failed. It never quotes the URL, which may hold credentials."""

    def __init__(self, reason: str, *, final: bool = False) -> None:
        super().__init__(reason)
        self.final = final


class _Progress:
    def __init__(self) -> None:
        self.furthest = 0
        self.advanced = self.reported = time.monotonic()

    def update(self, received: int, total: int | None) -> None:
        now = time.monotonic()
        # Bytes that an earlier attempt already delivered earn no more patience.
        if received > self.furthest:
            self.furthest, self.advanced = received, now
        if received == total or now - self.reported >= REPORT_EVERY:
            self.reported = now
            of_total = f" of {total / 1e6:.1f}" if total else ""
            print(f"  {received / 1e6:.1f}{of_total} MB", file=sys.stderr, flush=True)

    def patience_left(self) -> float:
        return self.advanced + PATIENCE - time.monotonic()


def get(url: str, path: Path) -> None:
    """Write the body of `url` to `path`, or raise TransferError."""
    progress = _Progress()
    for pause in (*PAUSES, None):
        try:
            return _attempt(url, path, progress)
        except TransferError as error:
            if error.final or pause is None or progress.patience_left() < pause + TIMEOUT / 6:
                raise
            print(f"  {error}; trying again", file=sys.stderr, flush=True)
            time.sleep(pause)


def _attempt(url: str, path: Path, progress: _Progress) -> None:
    timeout = max(min(TIMEOUT, progress.patience_left()), TIMEOUT / 6)
    with _connect(url, timeout) as response, path.open("wb") as stream:
        _check_status(response.status_code)
        length = response.headers.get("Content-Length", "")
        # The length of a compressed body says nothing about the bytes that are written.
        plain = "Content-Encoding" not in response.headers
        total = int(length) if plain and length.isdecimal() else None
        try:
            for chunk in response.iter_content(1 << 16):
                stream.write(chunk)
                progress.update(stream.tell(), total)
            complete = total in (None, stream.tell())
        except requests.RequestException:
            complete = False
    if not complete:
        of_total = f" (the whole file has {total:,} bytes)" if total else ""
        raise TransferError(f"the download was truncated, as the server stopped sending{of_total}")


def _connect(url: str, timeout: float) -> requests.Response:
    # The time-out of requests covers no name look-up and restarts for each address of a host.
    # Waiting on a thread bounds them all.
    answer: Future[requests.Response] = Future()

    def ask() -> None:
        try:
            headers = {"Accept-Encoding": "identity"}
            answer.set_result(requests.get(url, headers=headers, stream=True, timeout=timeout))
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    try:
        return answer.result(timeout)
    except (TimeoutError, requests.Timeout):
        raise TransferError("the site is unreachable (no answer in time)") from None
    except requests.exceptions.SSLError:
        raise TransferError("no secure connection could be made (TLS error)") from None
    except requests.ConnectionError:
        raise TransferError("the site is unreachable (no connection)") from None
    except (requests.RequestException, ValueError) as error:
        raise TransferError(f"the request failed ({type(error).__name__})", final=True) from None


def _check_status(status: int) -> None:
    if status == 404:
        raise TransferError(
            "the server has no such file (HTTP 404). Check the year and the address", final=True
        )
    if status != 200:
        passing = status >= 500 or status in (408, 429)
        raise TransferError(f"the server answered HTTP {status}", final=not passing)
