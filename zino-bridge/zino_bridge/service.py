"""What the bridge needs of a chat service. Each is one file in services/."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol


class Trouble(Exception):
    """Its text is for the user, and holds no token."""

    def __init__(self, text: str, *, lasting: bool = False, wait: float | None = None) -> None:
        super().__init__(text)
        self.lasting = lasting
        """Whether the same request would fail again, as when the bot is blocked."""
        self.wait = wait
        """The seconds that the service asks for."""
        self.unsent = False
        """Whether the service surely never looked at what was asked."""


@dataclass
class Attachment:
    reference: str
    """For `download`."""
    name: str
    media_type: str
    size: int | None


@dataclass
class Incoming:
    """It is stored: add, never reshape."""

    event_id: str
    """The same if the service sends it again."""
    kind: Literal["message", "choice", "problem", "moved"]
    chat: str
    sender: str
    """An id that its owner can't change, and nobody else can take."""
    sender_name: str = ""
    is_group: bool = False
    is_addressed: bool = True
    """In a group: whether it mentions the bot, is a command, or replies to the bot."""
    text: str = ""
    """The message; the chosen button's `value`; why this chat can't be used; or its new id."""
    attachments: list[Attachment] = field(default_factory=list)
    about: str | None = None
    """The message that it replies to, or whose button was pressed, if the service tells."""
    time: float | None = None
    receipt: str = ""
    """For `acknowledge`."""
    forwarded: str = ""
    """Someone else's words, which the sender passes on. They are no command, and no answer."""


@dataclass
class Batch:
    events: list[Incoming]
    cursor: str
    """Stored with the events. Only the next `receive` tells the service that they have come."""


@dataclass
class Button:
    label: str
    value: str
    """At most 48 ASCII characters, random, and good for one use."""
    symbol: str
    """An emoji, where a reaction stands in for it."""


@dataclass
class Block:
    kind: Literal["markdown", "plain", "verbatim"]
    """`verbatim` is shown character for character, in a fixed font, and never split."""
    text: str


class Service(Protocol):
    """Each method tries once, keeps the service's pace, and raises Trouble."""

    max_buttons: int
    max_file_bytes: int
    """0 if it carries no files."""
    converses: bool
    """If not, it carries only reports, buttons and the pairing code."""

    async def connect(self) -> str:
        """Checks the settings and the token. Returns how a person finds the bot."""

    async def receive(self, cursor: str | None) -> Batch:
        """Returns within about a minute, with no events if all is quiet."""

    async def is_authentic(self, chat: str) -> bool:
        """Whether a choice in this chat can come only from the sender that it names."""

    def fits(self, blocks: Sequence[Block], buttons: Sequence[Button]) -> bool:
        """In one message."""

    async def send(
        self,
        chat: str,
        blocks: Sequence[Block],
        buttons: Sequence[Button],
        key: str,
        urgent: bool = False,
    ) -> str:
        """Returns the message's id. Where the service can, it sends nothing twice under a key,
        and rings louder for what is `urgent`."""

    async def settle(self, chat: str, message: str, blocks: Sequence[Block], key: str) -> None:
        """Rewrites a message without its buttons, where the service can."""

    async def acknowledge(self, event: Incoming, text: str) -> None:
        """A brief word to the one who pressed a button, where the service has a way."""

    async def typing(self, chat: str) -> None: ...

    async def download(self, attachment: Attachment, path: str) -> None: ...

    async def upload(self, chat: str, path: str, name: str, media_type: str, key: str) -> None: ...

    async def close(self) -> None: ...
