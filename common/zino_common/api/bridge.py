"""Pairing chat accounts with users, and how zino-bridge is faring."""

from dataclasses import field
from typing import Annotated, Literal

from ..config.settings import Name
from ..lazy import dataclass
from ..typed import Shape
from ..wire.operation import Nothing, Op
from .scope import PlainName, Whose
from .users import NewToken

ChatAccount = Annotated[
    str, Shape(200, r"\A[a-z]+:[\x21-\x7e]+\Z", "SERVICE:ID, such as telegram:12345")
]
Remark = Annotated[str, Shape(500, "", "text")]


@dataclass
class PairingCode:
    code: str
    """It is never shown again."""
    expires: float


@dataclass
class Pair:
    code: Name
    account: ChatAccount
    event_id: Name | None = None
    """The message that held the code. It alone can use the code again, for a new token."""


@dataclass
class Pairing:
    account: str
    user: str
    created: float
    lost: bool = False
    """zino-bridge runs, but doesn't have its token. It must be paired again."""


@dataclass
class Hearing:
    """One chat service, as the bridge sees it."""

    name: PlainName
    address: Remark | None = None
    """How a person finds the bot."""
    heard: float | None = None
    """When a poll last succeeded, even with nothing in it."""
    problem: Remark | None = None


@dataclass
class ChatService(Hearing):
    state: Literal["listening", "starting", "deaf", "down"] = field(kw_only=True)


@dataclass
class Pairings:
    pairings: list[Pairing]
    services: list[ChatService]


@dataclass
class Unpair(Whose):
    account: ChatAccount


@dataclass
class BridgeHealth:
    services: list[Hearing]
    accounts: list[ChatAccount] = field(default_factory=list)
    """Those whose tokens it has."""


BRIDGE_CODE = Op("bridge.code", Whose, PairingCode, "A code that pairs one chat account with you.")
BRIDGE_LIST = Op("bridge.list", Whose, Pairings, "Your chat accounts; for root, everyone's.")
BRIDGE_UNPAIR = Op("bridge.unpair", Unpair, Nothing, "End a chat account's token, and its turns.")
BRIDGE_PAIR = Op("bridge.pair", Pair, NewToken, "For zino-bridge: trade a code for a token.")
BRIDGE_REPORT = Op(
    "bridge.report",
    BridgeHealth,
    Nothing,
    "For zino-bridge: say how it fares. It stays open until you cancel.",
    seconds=None,
)
