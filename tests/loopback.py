"""HTTP servers on 127.0.0.1: a download site and a proxy, in good health or not."""

import socket
import threading
from contextlib import closing, contextmanager, suppress
from functools import partial
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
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


class _Proxy(BaseHTTPRequestHandler):
    def do_POST(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.server.swallow(self.path):
            self.send_response(200)
            self.send_header("Content-Length", "0")
            self.end_headers()
            return
        with suppress(ConnectionError), closing(HTTPConnection(*self.server.target)) as target:
            target.request(self.command, self.path, sent, dict(self.headers))
            response = target.getresponse()
            body = response.read()
            status = self.server.fault(self.path, body)
            if status != "drop":
                self.send_response(status or response.status)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

    def do_GET(self):
        self.do_POST()

    def log_message(self, *args):
        pass


@contextmanager
def proxy(port):
    """Yield a server that passes requests on to a port of 127.0.0.1.

    Its `fault` gets each path and response body. It may return "drop", to lose that response, or
    another HTTP status for it. Its `swallow` gets each path, and may keep that request back.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _Proxy) as server:
        server.target, server.fault = ("127.0.0.1", port), lambda path, body: None
        server.swallow = lambda path: False
        thread = threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True)
        thread.start()
        try:
            yield server
        finally:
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
