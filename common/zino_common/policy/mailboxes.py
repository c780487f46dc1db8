"""Mail addresses, as rules, grants and messages name them."""

import re

from ..errors import ZinoError, brief

MAX_RECIPIENTS = 20

# Narrower than the standard: with `%`, `!`, `|` or quotes, a server may deliver it somewhere else
# than the domain that the policy judged.
_ADDRESS = re.compile(r"\w[\w+=.'-]{0,63}@[a-z0-9][a-z0-9-]*(?:\.[a-z0-9-]+)*", re.ASCII | re.I)


def normal(address: str) -> str:
    """One spelling for each, so that no other spelling slips past a rule."""
    if len(address) > 254 or not _ADDRESS.fullmatch(address):
        advice = "write just one, such as ops@example.org or root@localhost"
        raise ZinoError("bad_request", f"{brief(address)} is no mail address; {advice}")
    return address.lower()


def check_pattern(pattern: str) -> None:
    if pattern != "*" and not _ADDRESS.fullmatch(pattern.replace("*", "x")):
        advice = "write one such as ops@example.org or *@example.org"
        raise ZinoError("bad_request", f"{brief(pattern)} is no mail address; {advice}")
