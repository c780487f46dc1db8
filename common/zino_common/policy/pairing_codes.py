"""The codes that pair a chat account with a user. They are kept as hashes, and only in memory."""

import hashlib
import os
from collections import Counter
from dataclasses import dataclass

from .. import clock
from ..errors import ZinoError

SECONDS = 600
GUESSES = 5
"""For each account, until somebody asks for a new code."""
GUESSERS = 1000

_LETTERS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_MISREAD = str.maketrans("ILO", "110", "-")
PATTERN = "[0-9A-Z]{4}-[0-9A-Z]{4}-[0-9A-Z]{4}"
"""Twelve letters, which hold 60 bits."""


@dataclass
class Issued:
    user: str
    token: str | None
    """The one that asked for it."""
    ends: float
    used_by: tuple[str, str | None] | None = None


class PairingCodes:
    def __init__(self) -> None:
        self._issued: dict[bytes, Issued] = {}
        self._wrong = Counter[str]()

    def issue(self, user: str, token: str | None) -> str:
        """It takes the place of the user's last."""
        self.withdraw(user)
        self._wrong.clear()
        code = "-".join("".join(_LETTERS[b % 32] for b in os.urandom(4)) for _ in range(3))
        self._issued[_digest(code)] = Issued(user, token, clock.uptime() + SECONDS)
        return code

    def withdraw(self, user: str) -> None:
        self._issued = {key: each for key, each in self._issued.items() if each.user != user}

    def redeem(self, code: str, account: str, event_id: str | None) -> Issued:
        if self._wrong[account] >= GUESSES or len(self._wrong) >= GUESSERS:
            raise ZinoError("forbidden", "too many wrong codes; `zino-cli bridge pair` makes one")
        issued = self._issued.get(_digest(code))
        if issued and clock.uptime() < issued.ends:
            # The bridge may have been killed before it could store the token.
            again = event_id is not None and issued.used_by == (account, event_id)
            if again or issued.used_by is None:
                issued.used_by = (account, event_id)
                return issued
        self._wrong[account] += 1
        problem = "that code is wrong, used or too old"
        raise ZinoError("not_found", f"{problem}; `zino-cli bridge pair` makes one")


def _digest(code: str) -> bytes:
    return hashlib.sha256(code.upper().translate(_MISREAD).encode(errors="replace")).digest()
