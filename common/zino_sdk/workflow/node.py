"""A node: one piece of work, and how often and how long it is tried."""

import hashlib
import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Protocol, runtime_checkable

from zino_common.errors import brief

from .. import threads
from .errors import GraphError
from .state import State

MAX_NAME = 100
_MAX_REQUEST_ID = 200


@runtime_checkable
class AgentLike(Protocol):
    """An Agent."""

    async def arun(self, message: str, /, *, request_id: str | None = None) -> Any: ...


@dataclass(frozen=True)
class Attempt:
    run_id: str | None
    node: str
    number: int

    @property
    def request_id(self) -> str | None:
        return self.run_id and request_id(self.run_id, self.node, self.number)


def request_id(run_id: str, node: str, attempt: int) -> str:
    """The daemon runs a turn once for each, so asking again fetches what was already done."""
    plain = f"{run_id}/{node}/{attempt}"
    if len(plain) <= _MAX_REQUEST_ID and plain.isprintable():
        return plain
    return hashlib.sha256(ascii(plain).encode()).hexdigest()


@dataclass(frozen=True)
class TurnWork:
    """Work that is a turn, and so needs to know which attempt it is."""

    ask: Callable[[State, Attempt], Awaitable[Mapping[str, Any]]]


@dataclass(frozen=True)
class Node:
    """`fn` gets its own copy of the state, and changes it or returns a mapping of changes.

    An Agent is sent `state[reads]`, and its answer becomes `state[writes]`.
    """

    name: str
    fn: Callable[[Any], Any] | AgentLike | TurnWork
    _: KW_ONLY
    retries: int = 0
    timeout: float | None = None
    """Seconds for each try."""
    retry_delay: float = 0
    reads: str = "input"
    writes: str = "output"

    def __post_init__(self) -> None:
        name = self.name
        if not (isinstance(name, str) and 0 < len(name) <= MAX_NAME and name.isprintable()):
            wanted = f"1 to {MAX_NAME} printable characters"
            raise GraphError(f"a node's name must be {wanted}, not {brief(name)}")
        if not (callable(self.fn) or self.is_turn):
            wanted = "a function, a coroutine function or an Agent"
            raise GraphError(f"node {name!r}: fn must be {wanted}, not {brief(self.fn)}")
        if type(self.retries) is not int or self.retries < 0:
            raise GraphError(f"node {name!r}: retries must be 0 or more, not {self.retries!r}")
        if not (
            self.timeout is None or (isinstance(self.timeout, int | float) and self.timeout > 0)
        ):
            raise GraphError(f"node {name!r}: timeout must be above 0, not {self.timeout!r}")

    @property
    def is_turn(self) -> bool:
        return isinstance(self.fn, AgentLike | TurnWork)


async def perform(node: Node, state: State, attempt: Attempt) -> None:
    """One try, whose changes are made to `state`."""
    if isinstance(node.fn, TurnWork):
        returned = await node.fn.ask(state, attempt)
    elif isinstance(node.fn, AgentLike):
        if node.reads not in state:
            raise GraphError(f"its agent reads state[{node.reads!r}], which is not set")
        answer = await node.fn.arun(as_text(state[node.reads]), request_id=attempt.request_id)
        returned = {node.writes: answer}
    else:
        returned = await threads.call(node.fn, state)
    if not isinstance(returned, Mapping | None):
        raise GraphError(f"it must return a mapping of changes or None, not {brief(returned)}")
    state.merge(returned)


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
