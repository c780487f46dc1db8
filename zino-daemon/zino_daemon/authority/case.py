"""What the referee knows of one running call."""

import asyncio
import hashlib
import json
from dataclasses import dataclass, field

from zino_common import api, ops
from zino_common.prompt.record import Call


@dataclass
class Case:
    call: Call
    detail: str = ""
    permits: dict[str, asyncio.Task[ops.Permitted]] = field(default_factory=dict)
    approved: list[api.Grant] = field(default_factory=list)
    """For this call alone."""
    brings_content: bool = True
    """If not, the hosts that it reaches leave no mark."""
    started: bool = False
    lost: bool = False
    """Whether its service ended while it ran."""
    declined: str | None = None
    """The denial, once a question has shown it and got no yes. It is allowed nothing more."""
    reason: str = ""
    """What the user typed with that no."""

    @property
    def fingerprint(self) -> str:
        text = json.dumps([self.call.name, self.call.arguments], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:32]
