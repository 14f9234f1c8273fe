"""Pairwise masks that cancel in a group's total (Bonawitz et al. 2017, without the recovery step).

Each two members agree on a secret by X25519. HKDF derives a ChaCha20 stream from it and from a
context, which one of them adds to its fixed-point values and the other subtracts, modulo 2⁶⁴. So
the masks cancel only in the sum of all members' shares, and only if all used the same context.

A member also authenticates its share to each of the others, so that they can add up a total
themselves and need not trust the server's.
"""

import hmac
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from fedbenefit.core.errors import Refusal
from fedbenefit.flower.wire import digest

FRACTION_BITS = 24
_UNIT = 2.0**FRACTION_BITS


@dataclass(frozen=True)
class Share:
    """One member's part of a total."""

    masked: Any
    """Its answer, a dataclass of arrays, with each array as masked 64-bit integers."""
    context: str
    """What the masks were derived from: a digest of the run, round, group and question."""
    tags: Mapping[str, str]
    """By member: an HMAC by which that member can tell that the share is genuine."""


def new_private_key() -> str:
    """An X25519 key, in hexadecimal like all keys here."""
    return X25519PrivateKey.generate().private_bytes_raw().hex()


def public_key_of(private_key: str) -> str:
    return _private(private_key).public_key().public_bytes_raw().hex()


class Member:
    """One member's secrets.

    Parameters
    ----------
    name
        Its name.
    private_key
        Its key for this run.
    public_keys
        Those of the whole group, by name.
    """

    def __init__(self, name: str, private_key: str, public_keys: Mapping[str, str]) -> None:
        own = _private(private_key)
        self.name = name
        self._secrets = {
            other: own.exchange(X25519PublicKey.from_public_bytes(bytes.fromhex(key)))
            for other, key in public_keys.items()
        }

    def share(self, answer: Any, context: str, subject: str) -> Share:
        """Mask an answer.

        Parameters
        ----------
        answer
            A dataclass of arrays.
        context
            The same for all members. It must never be used for another answer.
        subject
            What the answer is about, which `verified_total` checks.

        Returns
        -------
        Share
        """
        arrays = [np.asarray(each, float) for each in vars(answer).values()]
        flat = _fixed_point(np.concatenate([each.ravel() for each in arrays]), len(self._secrets))
        for other in self._secrets.keys() - {self.name}:
            # The key is used once, so the nonce can be zero.
            cipher = Cipher(algorithms.ChaCha20(self._key(other, "mask", context), bytes(16)), None)
            mask = np.frombuffer(cipher.encryptor().update(bytes(flat.nbytes)), "<u8")
            flat = flat + mask if self.name < other else flat - mask
        parts = np.split(flat, np.cumsum([each.size for each in arrays])[:-1])
        masked = type(answer)(*(p.reshape(a.shape) for p, a in zip(parts, arrays, strict=True)))
        content = digest([self.name, subject, masked])
        return Share(masked, context, {n: self._tag(n, context, content) for n in self._secrets})

    def verified_total(self, shares: Mapping[str, Share], subject: str) -> Any:
        """The total of an earlier round. It refuses shares that are not the members' own."""
        if shares.keys() == self._secrets.keys() and all(
            share.context == shares[self.name].context
            and hmac.compare_digest(
                share.tags.get(self.name, ""),
                self._tag(name, share.context, digest([name, subject, share.masked])),
            )
            for name, share in shares.items()
        ):
            return total(shares.values())
        raise Refusal("the server gave it counts that its group's members did not send.")

    def _key(self, other: str, purpose: str, context: str) -> bytes:
        info = json.dumps(["fedbenefit", purpose, context, *sorted([self.name, other])]).encode()
        return HKDF(SHA256(), length=32, salt=None, info=info).derive(self._secrets[other])

    def _tag(self, other: str, context: str, content: str) -> str:
        return hmac.digest(self._key(other, "tag", context), content.encode(), "sha256").hex()


def total(shares: Iterable[Share]) -> Any:
    """The sum of the answers, given the shares of all members."""
    answers = [share.masked for share in shares]
    by_field = zip(*(vars(answer).values() for answer in answers), strict=True)
    sums = (np.asarray(np.sum(parts, axis=0, dtype=np.uint64)) for parts in by_field)
    return type(answers[0])(*(each.view(np.int64) / _UNIT for each in sums))


def _fixed_point(values: np.ndarray, n_members: int) -> np.ndarray:
    """If each member keeps to its part of the range, the total cannot wrap around."""
    limit = 2.0**62 / _UNIT / n_members
    if not (np.abs(values) < limit).all():
        raise Refusal(
            f"a sum is not finite or is over {limit:.0e}, which is too large to be masked. Give "
            "the outcome in a larger unit."
        )
    return np.rint(values * _UNIT).astype(np.int64).view(np.uint64)


def _private(key: str) -> X25519PrivateKey:
    return X25519PrivateKey.from_private_bytes(bytes.fromhex(key))
