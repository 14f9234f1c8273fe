"""deploy/nginx.conf in a real nginx, in front of a real SuperLink, both on loopback."""

import os
import re
import shutil
import ssl
from http.client import HTTPSConnection
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest
from flower_page import STEPS, write_federation
from test_deployment import wait_until
from workflows import ROOT

from fedbenefit.flower.processes import Processes, free_ports, is_listening
from fedbenefit.flower.programs import LOOPBACK

NGINX = shutil.which("nginx", path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
pytestmark = pytest.mark.skipif(
    not (NGINX and shutil.which("openssl") and shutil.which("ssh-keygen")),
    reason="needs nginx (Debian's nginx-light), openssl and ssh-keygen",
)
CERTIFY, LINK, MAKE_KEY, ADMIT, NODE = STEPS[:5]
# Stands in for /etc/nginx/nginx.conf, and keeps nginx in its own folder.
MAIN = """daemon off; master_process off; pid nginx.pid; events {}
http {
    access_log access.log; include fedbenefit.conf;
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
    uwsgi_temp_path tmp; scgi_temp_path tmp;
}"""


@pytest.fixture(scope="module")
def server():
    with Processes() as processes:
        folder, (inner, outer) = processes.folder, free_ports(2)
        (keys := folder / "fedbenefit").mkdir()
        config = (ROOT / "deploy" / "nginx.conf").read_text()
        config = config.replace("listen 8443", f"listen {LOOPBACK}:{outer}")
        (folder / "fedbenefit.conf").write_text(config.replace(":8000;", f":{inner};"))
        (folder / "nginx.conf").write_text(MAIN)

        def start(name, *command):
            started = processes.start(name, command)
            started.process.log = started.log
            return started.process

        def step(name, text, port=inner):
            own = [f"HOST={LOOPBACK}", f"LISTEN={LOOPBACK}", f"PORT={port}", "CLIENT=north"]
            return start(name, "env", *own, "bash", "-ec", 'cd "$0"\n' + text, str(keys))

        def do(name, text):
            assert (process := step(name, text)).wait(300) == 0, process.log.read_text()

        do("keys", CERTIFY + MAKE_KEY)
        wait_until(lambda: is_listening(inner), step("link", LINK))
        nginx = start("nginx", NGINX, "-p", str(folder), "-c", "nginx.conf", "-e", "stderr")
        wait_until(lambda: is_listening(outer), nginx)
        yield SimpleNamespace(keys=keys, inner=inner, outer=outer, step=step, do=do)


def status(server, port, path, method="POST"):
    context = ssl.create_default_context(cafile=server.keys / "ca.crt")
    connection = HTTPSConnection(LOOPBACK, port, context=context, timeout=60)
    try:
        connection.request(method, path, headers={"Content-Type": "application/protobuf"})
        return connection.getresponse().status
    finally:
        connection.close()


def calls(api):
    """Every path of this API that Flower's source names."""
    source = Path(find_spec("flwr").origin).parent / "supercore" / "protobuf" / "translation.py"
    paths = set(re.findall(rf'"(/v1/{api}/[a-z-]+)"', source.read_text()))
    assert len(paths) >= 10
    return paths


def test_a_node_with_an_admitted_key_connects_through_it(server):
    server.do("admit", ADMIT)
    write_federation(server.keys)
    node, log = server.step("node", NODE, server.outer), server.keys.parent / "access.log"
    wait_until(lambda: '/v1/fleet/pull-messages HTTP/1.1" 200' in log.read_text(), node)
    assert "SuperNode ID" in node.log.read_text()


def test_the_control_and_runtime_endpoints_are_refused(server):
    assert status(server, server.inner, "/v1/control/list-nodes") == 200
    for path in [*calls("control"), *calls("runtime"), "/v1/fleet/../control/list-nodes"]:
        assert status(server, server.outer, path) == 403, path
    for path in ("/", "/docs", "/health", "/v1/fleet/get-run"):
        assert status(server, server.outer, path, "GET") == 403, path


def test_every_call_of_a_node_reaches_the_superlink_and_needs_a_key(server):
    closed = {"/v1/fleet/register-node", "/v1/fleet/unregister-node"}
    for path in calls("fleet"):
        assert status(server, server.outer, path) == (403 if path in closed else 401), path
