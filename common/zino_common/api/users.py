"""What the daemon keeps for a user: preferences, which a client sends with its turns, and
tokens, which stand for the user on a connection that another account made.
"""

from dataclasses import field
from typing import Annotated, Literal

from ..config.settings import HistoryKind, Mode, Name, Rule, Seconds, Temperature
from ..lazy import dataclass
from ..typed import Range, Shape
from ..wire.operation import Nothing, Op
from .scope import PlainName, Whose


@dataclass
class Preferences:
    """It is stored: add, never reshape."""

    agent: Name | None = None
    model: Name | None = None
    mode: Mode | None = None
    history: HistoryKind | None = None
    temperature: Temperature | None = None
    instructions: Annotated[str, Shape(20_000, "", "text")] = ""
    rules: list[Rule] = field(default_factory=list)
    """`ask` and `deny` rules."""
    version: Annotated[int, Range(1, 1)] = 1


@dataclass
class KeptPreferences(Preferences):
    warnings: list[str] = field(default_factory=list)
    """About rules that may not bind as they seem to."""


PREFERENCE_GET = Op("preference.get", Nothing, KeptPreferences, "Your own settings.")
PREFERENCE_SET = Op("preference.set", Preferences, KeptPreferences, "Replace them all.")


TokenScope = Literal[
    "read", "chat", "channels", "approve", "files", "memory", "jobs", "hooks", "settings"
]


@dataclass
class CreateToken(Whose):
    name: PlainName
    scopes: list[TokenScope] | None = None
    """None for all. So it is with the next three."""
    channels: list[Name] | None = None
    """Patterns."""
    agents: list[Name] | None = None
    """Names. The first answers a message that names none."""
    jobs: list[Name] | None = None
    """Patterns."""
    seconds: Seconds | None = None
    """Until it expires."""


@dataclass
class Token:
    """It is stored: add, never reshape."""

    name: str
    user: str
    scopes: list[TokenScope]
    channels: list[str] | None
    agents: list[str] | None
    jobs: list[str] | None
    created: float
    expires: float | None
    last_used: float | None = None
    """To within an hour."""
    chat: str | None = None
    """The chat account that zino-bridge holds it for, as SERVICE:ID."""


@dataclass
class NewToken(Token):
    token: str = field(kw_only=True)
    """It is never shown again."""


@dataclass
class Tokens:
    tokens: list[Token]


@dataclass
class NamedToken(Whose):
    name: Name


@dataclass
class UseToken:
    token: str


TOKEN_CREATE = Op("token.create", CreateToken, NewToken, "Make a token that stands for you.")
TOKEN_LIST = Op("token.list", Whose, Tokens, "Your tokens, without their secrets.")
TOKEN_REVOKE = Op("token.revoke", NamedToken, Nothing, "End one, with its requests and turns.")
TOKEN_USE = Op("token.use", UseToken, Token, "From here on, this connection acts as its user.")
