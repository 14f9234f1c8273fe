"""The keys by which sites are known: to the SuperLink, and to the sites that pin them."""

from contextlib import suppress
from pathlib import Path

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA384
from cryptography.hazmat.primitives.serialization import load_ssh_private_key, load_ssh_public_key

from fedbenefit.core.errors import UserError

_MAKE_ONE = 'Make one with `ssh-keygen -t ecdsa -b 384 -N ""`.'


def name_of_key_file(file: Path) -> str:
    """The site `north`, for north.key.pub or north.pub."""
    return file.name.removesuffix(".pub").removesuffix(".key")


def read_private_key(file: Path) -> ec.EllipticCurvePrivateKey:
    """A node's own key."""
    with suppress(ValueError, TypeError, UnsupportedAlgorithm):
        key = load_ssh_private_key(file.read_bytes(), None)
        if isinstance(key, ec.EllipticCurvePrivateKey):
            return key
    raise UserError(f"{file} is not a private ECDSA key without a passphrase. {_MAKE_ONE}")


def read_public_keys(folder: Path) -> dict[str, str]:
    """The text of each .pub file in a folder, by the name of its site."""
    keys = {}
    for file in sorted(folder.glob("*.pub")):
        try:
            text = file.read_text(encoding="utf-8")
            _public_key(text)
        except OSError as error:
            raise UserError(f"Cannot read {file}: {error.strerror}.") from None
        except (ValueError, UnsupportedAlgorithm):
            raise UserError(f"{file} is not a public ECDSA key. {_MAKE_ONE}") from None
        keys[name_of_key_file(file)] = text
    if not keys:
        raise UserError(f"There is no .pub file in {folder}. Put each site's NAME.key.pub there.")
    return keys


def sign(key_file: Path, content: bytes) -> bytes:
    """A signature by a node's own key."""
    return read_private_key(key_file).sign(content, ec.ECDSA(SHA384()))


def is_signed(public_key: str, content: bytes, signature: bytes) -> bool:
    """Whether the signature is by a key from `read_public_keys`."""
    try:
        _public_key(public_key).verify(signature, content, ec.ECDSA(SHA384()))
    except InvalidSignature:
        return False
    return True


def _public_key(text: str) -> ec.EllipticCurvePublicKey:
    key = load_ssh_public_key(text.encode())
    if not isinstance(key, ec.EllipticCurvePublicKey):
        raise ValueError("not an ECDSA key")
    return key
