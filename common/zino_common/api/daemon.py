"""The daemon itself."""

from dataclasses import field
from typing import Any, Literal

from ..lazy import dataclass
from ..wire.operation import Nothing, Op
from .bridge import ChatService


@dataclass
class ServiceStatus:
    name: str
    state: Literal["running", "idle", "down", "absent"]
    pid: int | None
    problem: str | None
    address: str | None = None
    """HOST:PORT, for one on another host. Its `pid` is then null."""


@dataclass
class Status:
    version: str
    pid: int
    user: str
    uptime_seconds: float
    model: str | None
    turns_running: int
    turns_waiting: int
    services: list[ServiceStatus]
    reports_waiting: int = 0
    """The caller's that could not be sent, and are tried again. For root, everyone's."""
    reports_failed: int = 0
    """Likewise, those that are only retried by hand."""
    chats: list[ChatService] = field(default_factory=list, kw_only=True)
    host: ServiceStatus | None = field(default=None, kw_only=True)
    """zino-host, once root has listed something."""


STATUS = Op("status", Nothing, Status, "The daemon and its services. Wakes none of them.")
RELOAD = Op("config.reload", Nothing, Nothing, "Apply the configuration again. Root only.")


@dataclass
class Check:
    name: str
    ok: bool
    detail: str
    fix: str | None = None
    warning: bool = False
    """It passed, and so is `ok`, but something wants attention."""

    @classmethod
    def warn(cls, name: str, detail: str, fix: str | None = None) -> "Check":
        return cls(name, True, detail, fix, warning=True)


@dataclass
class Checks:
    checks: list[Check]


CHECK = Op("check", Nothing, Checks, "Wake and try each service, the sandbox and the model.")


@dataclass
class Description:
    version: str
    operations: list[dict[str, Any]]


DESCRIBE = Op("describe", Nothing, Description, "Every operation, with its schemas.")
