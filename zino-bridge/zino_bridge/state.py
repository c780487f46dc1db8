"""What the bridge keeps of one chat service, in one file. It is stored: add, never reshape.

A save writes all of it, so changes with no `await` between them reach the disk together or not
at all. That is how an event is taken off the list in the same step as its effects are noted.
"""

import json
import os
from dataclasses import field
from pathlib import Path
from typing import Any, Literal

from zino_common import files
from zino_common.errors import ZinoError
from zino_common.lazy import dataclass
from zino_common.root.consent import SignedConsent
from zino_common.typed import Invalid, decode

from .service import Block, Button, Incoming

VERSION = 1


def random_id() -> str:
    return os.urandom(16).hex()


@dataclass
class Received:
    event: Incoming
    time: float
    answers: str | None = None
    """The question that it has been given to as the answer, or may have been."""
    steers: str | None = None
    """The turn that it has been added to, or may have been."""
    starts: bool = False
    """Whether it has begun a turn, or may have."""


@dataclass
class Outgoing:
    """A message; with `replaces`, the rewriting of one; or with `path`, a file of a workspace."""

    chat: str
    blocks: list[Block] = field(default_factory=list)
    buttons: list[Button] = field(default_factory=list)
    key: str = field(default_factory=random_id)
    replaces: str | None = None
    channel: str | None = None
    path: str | None = None
    report_id: str | None = None
    urgent: bool = False
    tried: bool = False
    """Whether it may have arrived already."""


@dataclass
class Card:
    """A message whose buttons are still good."""

    kind: Literal["approval", "question", "plan", "undo", "outcome"]
    subject: str
    """The id of the approval or of the plan."""
    chat: str
    blocks: list[Block]
    made: float
    turn_id: str | None = None
    host: str = ""
    digest: str = ""
    """With `host`, what zino-host's offer said. The question is the last block."""
    choices: dict[str, str] = field(default_factory=dict)
    """What each button's value means."""
    key: str = field(default_factory=random_id)
    """That of its Outgoing."""
    message: str | None = None
    """Known once it is sent."""
    taken_by: str | None = None
    """The one event that has used it."""
    signed: SignedConsent | None = None


@dataclass
class Turn:
    turn_id: str
    channel: str
    began: float
    asked: list[str] = field(default_factory=list)
    """The approvals that have been shown."""


@dataclass
class Alert:
    """A report, kept for the model that may be asked about it."""

    report_id: str
    time: float
    text: str
    messages: list[str] = field(default_factory=list)
    told: bool = False


@dataclass
class Chat:
    channel: str | None = None
    """Named at the first message of a conversation."""
    turns: list[Turn] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)


@dataclass
class Person:
    account: str
    user: str
    token: str = field(repr=False)
    home: str
    """The chat that reports go to."""
    chats: dict[str, Chat] = field(default_factory=dict)
    inbox: list[Received] = field(default_factory=list)
    outgoing: list[Outgoing] = field(default_factory=list)
    cards: list[Card] = field(default_factory=list)
    delivered: list[str] = field(default_factory=list)
    """The latest reports, in case the daemon didn't hear so."""
    plan_chats: dict[str, str] = field(default_factory=dict)
    """Where each plan was last shown."""


@dataclass
class State:
    version: int = VERSION
    cursor: str | None = None
    seen: list[str] = field(default_factory=list)
    """The latest events that were acted on."""
    people: dict[str, Person] = field(default_factory=dict)
    """By the sender's id."""
    explained: list[str] = field(default_factory=list)
    """The chats that were told why they can't be used."""
    notices: list[Outgoing] = field(default_factory=list)
    """For those who aren't paired."""


def trim(kept: list[Any] | dict[str, Any], most: int) -> None:
    """Forget the oldest."""
    if isinstance(kept, list):
        del kept[:-most]
    else:
        for key in list(kept)[:-most]:
            del kept[key]


class StateFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.state = _read(path) if path.exists() else State()

    def save(self) -> None:
        try:
            with files.replacing(self.path) as file:
                file.write(json.dumps(self.state, default=vars).encode())
        except OSError as error:
            # Going on would confirm events that a kill could lose. The service still has them.
            raise SystemExit(f"zino-bridge: cannot write {self.path}: {error.strerror}") from None


def _read(path: Path) -> State:
    try:
        data = json.loads(path.read_bytes())
        if (version := data["version"]) > VERSION:
            raise ZinoError("config", f"{path} is of version {version}, from a newer zino-bridge")
        return decode(State, data)
    except (OSError, ValueError, LookupError, TypeError, Invalid) as error:
        # Not the error's text, which could quote a token.
        problem = f"{path} can't be read ({type(error).__name__})"
        raise ZinoError("config", f"{problem}; move it away, and pair again") from None
