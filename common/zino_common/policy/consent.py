"""What a no covers, and how a question and a denial are put."""

import hashlib
from dataclasses import dataclass, field

from .. import api
from .judge import Ruling

TITLES = {
    "call": "run {tool}",
    "host": "connect to {subject}",
    "named": "use the grant {subject}",
    "secret": "use the secret {subject}",
    "mail": "send mail to {subject}",
    "last": "{subject}",
}

REFUSED_EARLIER = "it was refused earlier in this turn"
NO_ANSWER = "no answer came"
ASK_AGAIN = "you said no to this earlier in the turn"
BATCH_ENDED = "the user said no to an earlier call, and gave a reason"


@dataclass
class No(Ruling):
    """The user was shown a call, and did not say yes."""

    shown: list[object] = field(default_factory=list)
    typed: str = ""


class Refusals:
    """What the user has said no to in one turn. It is refused however it comes again."""

    def __init__(self, digests: list[str]) -> None:
        self._digests = digests
        """The journal's own list, which is changed in place."""
        self._for_now: list[object] = []

    def __contains__(self, what: object) -> bool:
        return _digest(what) in self._digests

    def add(self, refused: list[object], *, for_now: bool = False) -> None:
        """`for_now` is for a no with a reason, such as "back it up first"."""
        self._digests += [_digest(each) for each in refused if each]
        self._for_now += refused if for_now else []

    def reopen(self) -> None:
        """Another call has run, so what was refused for now may be put to the user again."""
        reopened, self._for_now = self._for_now, []
        digests = {_digest(each): _digest((ASK_AGAIN, each)) for each in reopened}
        self._digests[:] = [digests.get(each, each) for each in self._digests]


def scopes(ruling: Ruling, *, in_job: bool, in_channel: bool) -> list[api.Scope]:
    """For how long a yes may hold."""
    if ruling.grant and in_job:
        return ["job"]
    if not (ruling.grant and ruling.may_last):
        return ["once"]
    return ["once", "channel", "time", "always"] if in_channel else ["once", "time", "always"]


def if_no(kind: str, *, started: bool) -> str:
    if kind == "question":
        return "If you give no answer, the model goes on and says what it assumed."
    if started:
        return "If you say no, the call is stopped here. What it has done so far stays."
    return api.IF_NO


def denial(what: str, ruling: Ruling) -> str:
    said = f"Denied: {what}, as {ruling.reason}."
    if isinstance(ruling, No) and ruling.typed:
        return f"{said} The user wrote: {ruling.typed}"
    if ruling.remedy:
        return f"{said} To allow it: {ruling.remedy}"
    return f"{said} Don't try it another way." if isinstance(ruling, No) else said


def _digest(refused: object) -> str:
    return hashlib.sha256(repr(refused).encode()).hexdigest()[:32]
