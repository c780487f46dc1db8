"""A person's yes to one question, as zino-bridge signs it and zino-host checks it."""

import hashlib
import json
from dataclasses import asdict
from typing import Annotated

from ..lazy import dataclass
from ..typed import Shape

LONGEST_SECONDS = 600
"""zino-host refuses a consent that would hold for longer."""

Digest = Annotated[str, Shape(64, r"\A[0-9a-f]{64}\Z", "a SHA-256 in hexadecimal")]
Line = Annotated[str, Shape(300, r"\A[^\x00-\x1f]+\Z", "one line")]


@dataclass
class Consent:
    host: Line
    """As the offer named it."""
    user: Line
    account: Line
    """The chat account that said yes, as SERVICE:ID."""
    plan: Digest
    """The offer's `digest`."""
    question: Digest
    """Of the very text that was shown."""
    expires: int
    nonce: Annotated[str, Shape(32, r"\A[0-9a-f]{32}\Z", "16 random bytes in hexadecimal")]

    def message(self) -> bytes:
        """What is signed."""
        return b"ZINO consent 1\n" + json.dumps(asdict(self), sort_keys=True).encode()


@dataclass
class SignedConsent:
    consent: Consent
    signature: Annotated[str, Shape(128, r"\A[0-9a-f]{128}\Z", "Ed25519, in hexadecimal")]


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
