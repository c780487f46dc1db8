"""Checks a yes that zino-bridge has signed."""

import time

from nacl.exceptions import BadSignatureError
from nacl.signing import VerifyKey

from zino_common import files
from zino_common.errors import ZinoError
from zino_common.root.consent import LONGEST_SECONDS, Consent, SignedConsent

from . import rules, state
from .call import Call


def spend(call: Call, signed: SignedConsent) -> Consent:
    """Raises unless it counts, here and now. It never will again, whatever comes of it."""
    consent, left = signed.consent, signed.consent.expires - time.time()
    try:
        _key(call).verify(consent.message(), bytes.fromhex(signed.signature))
    except BadSignatureError:
        raise ZinoError("forbidden", "the yes was not signed by this machine's bridge") from None
    faults = {
        "was given for another host": consent.host != call.host,
        "was given for another user": consent.user != call.account.pw_name,
        f"came from {consent.account}, whom root has not listed among that user's approvers": (
            consent.account not in call.rights.approvers
        ),
        "has expired": left <= 0,
        f"would hold for more than {LONGEST_SECONDS} seconds": left > LONGEST_SECONDS,
    }
    for fault in (fault for fault, holds in faults.items() if holds):
        raise ZinoError("forbidden", f"the yes {fault}")
    state.spend_nonce(call.state, consent.nonce)
    return consent


def _key(call: Call) -> VerifyKey:
    if not (path := call.folder / "bridge.pub").exists():
        raise ZinoError("config", f"there is no {path}; `sudo zino-cli bridge add` writes it")
    rules.require_roots(path)
    try:
        return VerifyKey(bytes.fromhex(files.read_text(path)))
    except ValueError:
        raise ZinoError("config", f"{path} must hold 64 hexadecimal digits") from None
