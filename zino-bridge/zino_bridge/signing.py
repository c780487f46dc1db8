"""Signs a consent in a process of its own, so that the bridge holds neither the key nor PyNaCl."""

import os
from typing import TYPE_CHECKING

from zino_common.errors import ZinoError
from zino_common.root.consent import Consent, SignedConsent

from . import child
from .settings import Folders

if TYPE_CHECKING:
    from nacl.signing import SigningKey

KEY = "SIGNING_KEY"


async def sign(folders: Folders, consent: Consent) -> SignedConsent:
    where = f"--config-dir={folders.config}"
    printed = await child.run("zino_bridge", "sign", where, given=consent.message())
    return SignedConsent(consent, printed.strip())


def signature(seed: str | None, message: bytes) -> str:
    if seed is None:
        raise ZinoError("config", "it has no signing key; run `sudo zino-cli bridge add` again")
    return _key(seed).sign(message).signature.hex()


def key_pair(seed: str | None) -> dict[str, str]:
    """That of this seed, or a new one."""
    key = _key(seed or os.urandom(32).hex())
    return {"private": bytes(key).hex(), "public": bytes(key.verify_key).hex()}


def _key(seed: str) -> "SigningKey":
    try:
        from nacl.signing import SigningKey

        return SigningKey(bytes.fromhex(seed))
    except ModuleNotFoundError:
        raise ZinoError("config", "PyNaCl is missing: pip install 'zino-agent[bridge]'") from None
    except ValueError:
        raise ZinoError("config", f"{KEY} must be 64 hexadecimal digits") from None
