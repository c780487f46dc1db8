"""What zino-daemon serves to its services, for the work that a ticket names."""

from dataclasses import field
from typing import Literal

from ..api import Permitted as Permitted
from ..lazy import dataclass
from ..prompt.parts import Exchange
from ..wire.operation import Nothing, Op
from .rtr import Generated, ModelEvent, RequiredCall


@dataclass
class Continue:
    must_call: list[RequiredCall] = field(default_factory=list)
    prefill: str = ""


@dataclass
class Need:
    """What a running call wants. The daemon decides, asks the user if it must, and records it.

    call:   to run at all. Every call needs this first, before it validates or does anything.
    host:   to connect to `subject`, as HOST:PORT. Asked before the name is resolved.
    named:  the named grant `subject`, such as python-packages.
    secret: to use the tool secret `subject`.
    mail:   to send mail to the address `subject`, spelled as `mailboxes.normal` does.
    last:   to make something that outlasts the channel, such as a note.
    """

    call_id: str
    kind: Literal["call", "host", "named", "secret", "mail", "last"]
    subject: str = ""
    detail: str = ""
    """For the user: exactly what will run, or the diff."""
    paths: list[str] = field(default_factory=list)
    """What a file tool touches: absolute as in the sandbox, with links resolved."""
    edits: bool = False
    confirm: str | None = None
    """Why the user must be asked, this once, even if the policy allows it."""
    answer: Literal["pending", "yes", "no"] | None = None
    """For a call that the lender puts to the user itself. `pending` only tests for a denial."""
    reason: str = ""
    """What the user typed with that no."""


@dataclass
class Complete:
    instruction: str
    text: str
    tokens: int
    """The longest reply."""


COMPLETE = Op("model.complete", Complete, str, "Ask the utility model.", seconds=600)
CONTINUE = Op("turn.continue", Continue, Generated, events=ModelEvent, seconds=None)
PAST = Op("turn.past", Nothing, list[Exchange])
"""As the model has them, without the examples. The last is this turn's message."""
CHANGED = Op("service.changed", Nothing, Nothing, "Its cached answers no longer hold.")
PERMIT = Op("call.permit", Need, Permitted, "Fails with `forbidden` unless allowed.", seconds=None)
