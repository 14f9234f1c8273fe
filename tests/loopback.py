"""HTTP servers on 127.0.0.1 that stand in for a download site, in good health or not."""

import socket
import threading
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PAGE = b"<!DOCTYPE html>\n<html><body>Down for maintenance</body></html>"


class _Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.path, self.headers.get("Authorization")))
        fault = next(self.server.faults, None)
        with suppress(ConnectionError):  # the client may have given up
            if fault is None:
                super().do_GET()
            elif isinstance(fault, float):
                self.server.closing.wait(fault)
                super().do_GET()
            elif isinstance(fault, int):
                self.send_error(fault)
            elif fault == "busy":
                self.send_response(429)
                self.send_header("Retry-After", "7")
                self.end_headers()
            elif fault == "html":
                self._send(PAGE, len(PAGE))
            elif fault in ("truncate", "stall"):
                body = Path(self.translate_path(self.path)).read_bytes()
                self._send(body[: len(body) // 2], len(body))
            if fault in ("hang", "stall"):
                self.server.closing.wait()

    def _send(self, body, length):
        self.send_response(200)
        self.send_header("Content-Length", str(length))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@contextmanager
def serve(folder, *, faults=(), seen=None):
    """Serve a folder, and yield its URL.

    Each request takes the next of `faults` while they last: an HTTP status, a float (seconds
    before the answer), "html" (a page in place of the file), "busy" (with Retry-After),
    "truncate", "stall" (half the file, then silence) or "hang" (no answer). The list `seen`
    collects each path and Authorization header.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=folder)) as server:
        server.faults = iter(faults)
        server.seen = [] if seen is None else seen
        server.closing = threading.Event()
        thread = threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.closing.set()
            server.shutdown()
            thread.join()


@contextmanager
def closed_port():
    """Yield a URL that refuses connections. The port stays bound, so nothing else can take it."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


def cached_files(cache):
    """Everything in a cache but its lock files."""
    return sorted(p for p in Path(cache).rglob("*") if p.is_file() and p.parent.name != ".locks")
