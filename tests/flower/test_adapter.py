"""What the adapter assumes of Flower's private parts. After an upgrade, these fail first.

The adapter's behaviour at a real SuperLink is tested in test_connection.py.
"""

import ast
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from flwr.app import Message
from flwr.proto.message_pb2 import ObjectTree
from flwr.supercore.fab import Fab
from flwr.supercore.retry import make_simple_http_retry_invoker
from flwr.supercore.run import Run
from flwr.supernode import fleet_http_connection

import fedbenefit
from fedbenefit.flower import adapter
from fedbenefit.flower.programs import Address

PUBLIC = {"flwr.app", "flwr.clientapp", "flwr.serverapp"}
NOWHERE = Address("127.0.0.1:1")


def imported_modules(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield node.module or ""
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_only_the_adapter_imports_private_parts():
    root = Path(fedbenefit.__file__).parent
    importers = {
        file.relative_to(root).as_posix()
        for file in root.rglob("*.py")
        for module in imported_modules(file)
        if module.partition(".")[0] == "flwr" and module not in PUBLIC
    }
    assert importers == {"flower/adapter.py"}


def test_flowers_connection_takes_and_yields_what_the_adapter_expects():
    signature = inspect.signature(fleet_http_connection.http_request_response, eval_str=True)
    expected = ["server_address", "insecure", "root_certificates", "authentication_keys"]
    assert list(signature.parameters)[:4] == expected
    fleet_api = tuple[
        int,
        Callable[[], tuple[Message, ObjectTree] | None],
        Callable[[Message, ObjectTree, float], tuple[set[str], str]],
        Callable[[int], Run],
        Callable[[str, int], Fab],
        Callable[[int, str], bytes],
        Callable[[int, str, str, bytes], None],
        Callable[[int, str], None],
    ]
    assert signature.return_annotation == Iterator[fleet_api]


def test_flower_sends_its_requests_through_our_interceptor(monkeypatch):
    def intercept(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(adapter._Interceptor, "intercept", intercept)
    # If Flower went past it, the test must fail, and not retry for ever.
    monkeypatch.setattr(httpx.Client, "send", lambda *_, **__: pytest.fail("not intercepted"))
    with pytest.raises(KeyboardInterrupt), adapter.connect(NOWHERE, None):
        pass


def test_an_error_inside_the_connection_is_not_swallowed(monkeypatch):
    @contextmanager
    def swallowing(*_):
        with suppress(Exception):
            yield (7, *[None] * 7)

    monkeypatch.setattr(fleet_http_connection, "http_request_response", swallowing)
    with pytest.raises(OSError, match="full"), adapter.connect(NOWHERE, None):
        raise OSError("full")


def test_a_message_counts_as_sent_if_its_node_takes_it_during_the_upload():
    tried = []

    def decline(object_id, content):
        tried.append(object_id)
        raise adapter.ObjectPushError(object_id, 1, "session")

    def push_messages(messages):
        objects = dict.fromkeys("abcdef", SimpleNamespace(deflate=bytes))
        adapter.http_grid.push_objects(objects, push_object_fn=decline)
        return ["id"]

    grid = SimpleNamespace(get_nodes=None, get_node_ids=None, push_messages=push_messages)
    assert adapter.NonBlockingGrid(grid).push_messages([]) == ["id"]
    assert sorted(tried) == list("abcdef")
    assert "push_objects(" in inspect.getsource(adapter.http_grid.HttpGrid._try_push_messages)


def test_a_broken_tls_connection_is_tried_again_but_not_a_wrong_certificate(monkeypatch):
    monkeypatch.setattr(adapter.NodeAuthHttpInterceptor, "intercept", lambda _, __, call: call())
    interceptor, retrying = object.__new__(adapter._Interceptor), make_simple_http_retry_invoker()
    retrying.wait_function = lambda seconds: None
    errors = ["[SSL: UNEXPECTED_EOF_WHILE_READING]", "[SSL: CERTIFICATE_VERIFY_FAILED]"]

    def call():
        raise httpx.ConnectError(errors.pop(0))

    with pytest.raises(httpx.ConnectError, match="CERTIFICATE"):
        retrying.invoke(interceptor.intercept, None, call)
