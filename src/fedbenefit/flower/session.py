"""How a node gets into a federation, gets back after a restart, and learns why it cannot."""

import fcntl
import hashlib
import ssl
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Self

import httpx
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from fedbenefit.core.errors import UserError
from fedbenefit.core.files import write_text
from fedbenefit.flower import adapter
from fedbenefit.flower.keys import read_private_key
from fedbenefit.flower.programs import Address

# Long enough for a running server to see the node gone, and so to ask its question again.
_OFFLINE_SECONDS = 3


class NodeSession:
    """One node at one SuperLink. As a context manager, it keeps the node from running twice.

    Parameters
    ----------
    address
        The SuperLink.
    key_file
        The node's private key, if the SuperLink admits nodes by key.
    home
        The node's Flower home. The attribute `folder` is this session's own part of it.
    """

    def __init__(self, address: Address, key_file: Path | None, home: Path) -> None:
        self.address = address
        self.key = read_private_key(key_file) if key_file else None
        public = b""
        if self.key:
            public = self.key.public_key().public_bytes(
                Encoding.PEM, PublicFormat.SubjectPublicKeyInfo
            )
        name = hashlib.sha256(address.host_and_port.encode() + public).hexdigest()
        self.folder = home / name[:16]

    def __enter__(self) -> Self:
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock = (self.folder / "lock").open("w")
        except OSError as error:
            raise self._unwritable(error) from None
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._lock.close()
            raise UserError("This node is running already. Stop that one first.") from None
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.close()

    def wait_for_superlink(self) -> None:
        """Flower itself would wait in silence, even for a wrong certificate."""
        if self._clock_ahead() is None:
            print(f"Waiting for the SuperLink at {self.address.host_and_port}")
            while self._clock_ahead() is None:
                time.sleep(2)

    def save_node_id(self, node_id: int) -> None:
        """For `end_previous`, should this process be killed."""
        try:
            write_text(self.folder / "id", str(node_id))
        except OSError as error:
            raise self._unwritable(error) from None

    def _unwritable(self, error: OSError) -> UserError:
        return UserError(
            f"Cannot write to {self.folder}: {error.strerror}. Make room there, or set FLWR_HOME "
            "to another folder."
        )

    def end_previous(self) -> None:
        """A SuperLink takes a killed node for connected, and refuses its key, for a minute."""
        if not (self.key and (file := self.folder / "id").exists()):
            return
        with suppress(httpx.HTTPError):
            adapter.deactivate_node(self.address, self.key, int(file.read_text()))
        time.sleep(_OFFLINE_SECONDS)

    def explain_rejection(self) -> UserError:
        """The likeliest reason why the SuperLink does not accept the node, and its remedy."""
        ahead = self._clock_ahead() or 0
        if not adapter.tolerates_clock(ahead):
            return UserError(
                f"This machine's clock is about {abs(ahead):.0f} s "
                f"{'ahead of' if ahead > 0 else 'behind'} the server's, so the SuperLink refuses "
                "it. Set both clocks right, for example with NTP, and start the node again."
            )
        if not self.key:
            return UserError(
                "The SuperLink does not accept this node. It may have restarted, or take only "
                "nodes with a key (--ca and --key). Start the node again."
            )
        return UserError(
            "The SuperLink does not accept this node. Its operator must admit the node's key with "
            "`fedbenefit flower admit`, and again after a restart without --database. If a node "
            "with this key has just run elsewhere, stop it and start again in a minute."
        )

    def _clock_ahead(self) -> float | None:
        """Seconds by which this clock is ahead of the SuperLink's, or None if it is unreachable."""
        link, ca = self.address.host_and_port, self.address.ca
        try:
            trust = ssl.create_default_context(cafile=ca)
        except ssl.SSLError:
            raise UserError(f"{ca} is not a certificate. Give the authority's as --ca.") from None
        try:
            # Any reply carries the date, even "not found".
            reply = httpx.get(f"{'https' if ca else 'http'}://{link}/v1/fleet/", verify=trust)
        except httpx.TransportError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise UserError(
                    f"The certificate of {link} is not accepted: {error}. Check --ca, the host's "
                    "name, and this machine's clock."
                ) from None
            return None
        date = reply.headers.get("date")
        return time.time() - parsedate_to_datetime(date).timestamp() if date else 0
