"""The agent, as a Python program sees it."""

import contextlib
import uuid
from collections.abc import AsyncGenerator, Callable, Generator, Iterable, Mapping
from typing import Any, TypedDict, TypeVar, Unpack, overload

from zino_common.api.tools import ClientTools
from zino_common.config.settings import HistoryKind, Mode

from . import hints, threads
from .client.aio import Client, PathLike, private_socket
from .client.protocol import Fields
from .client.turn import Turn
from .errors import Stopped
from .events import Approver, Event, Result
from .tools import Tool, declaration
from .transcript import Hooks, Transcript
from .turn import AgentTurn

T = TypeVar("T")


class Options(TypedDict, total=False):
    """For one message."""

    request_id: str | None
    """Sent again, it gets that turn's result, and nothing runs twice."""
    channel: str | None
    timeout: float | None
    outside: bool
    """Whether the message holds text that others wrote, such as a log or a web page."""


class Agent:
    """Settings for turns. It holds no connection, and threads and tasks may share it."""

    def __init__(
        self,
        *,
        tools: Iterable[Callable[..., Any]] = (),
        builtin_tools: Iterable[str] | None = None,
        model: str | None = None,
        system_prompt: str | None = None,
        channel: str | None = None,
        history: HistoryKind | None = None,
        project: str | None = None,
        agent: str | None = None,
        mode: Mode | None = None,
        max_iterations: int | None = None,
        temperature: float | None = None,
        max_tokens: int | None = None,
        timeout: float | None = None,
        socket: PathLike | None = None,
        on_thought: Callable[[str], object] | None = None,
        on_action: Callable[[str, dict[str, Any]], object] | None = None,
        on_observation: Callable[[str, str], object] | None = None,
        on_final: Callable[[str], object] | None = None,
        on_approval: Approver | None = None,
    ) -> None:
        self.channel = f"sdk-{uuid.uuid4().hex}" if history and channel is None else channel
        self._tools = _by_name(tools)
        self._socket = socket or private_socket.get()
        self._hooks = Hooks(on_thought, on_action, on_observation, on_final)
        for name, hook in {**vars(self._hooks), "on_approval": on_approval}.items():
            if hook is not None and not callable(hook):
                raise TypeError(f"{name} takes a function, not {hook!r}")
        self._approver = on_approval
        self._turns: set[AgentTurn] = set()
        patterns = [builtin_tools] if isinstance(builtin_tools, str) else builtin_tools
        declared = list(map(declaration, self._tools.values()))
        self._ask: Fields = {
            "lend": ClientTools(declared) if declared else None,
            "tools": None if patterns is None else list(patterns),
            "model": model,
            "system": system_prompt or None,
            "history": history,
            "project": project,
            "agent": agent,
            "mode": mode,
            "max_iterations": max_iterations,
            "temperature": temperature,
            "max_tokens": max_tokens,
            "timeout": timeout,
            "approvals": "client" if on_approval else "none",
        }

    @overload
    def run(self, message: str, *, schema: None = None, **options: Unpack[Options]) -> str: ...
    @overload
    def run(self, message: str, *, schema: type[T], **options: Unpack[Options]) -> T: ...
    @overload
    def run(
        self, message: str, *, schema: Mapping[str, Any], **options: Unpack[Options]
    ) -> Any: ...
    def run(self, message: str, *, schema: Any = None, **options: Unpack[Options]) -> Any:
        """The answer: text, or with a schema its value. Raises Stopped if there is none."""
        return threads.wait(self.arun(message, schema=schema, **options))

    @overload
    async def arun(
        self, message: str, *, schema: None = None, **options: Unpack[Options]
    ) -> str: ...
    @overload
    async def arun(self, message: str, *, schema: type[T], **options: Unpack[Options]) -> T: ...
    @overload
    async def arun(
        self, message: str, *, schema: Mapping[str, Any], **options: Unpack[Options]
    ) -> Any: ...
    async def arun(self, message: str, *, schema: Any = None, **options: Unpack[Options]) -> Any:
        """As `run`."""
        result = await self.arun_full(message, schema=schema, **options)
        if result.stop_reason != "answer":
            raise Stopped(result)
        return result.answer if schema is None else result.value

    def run_full(self, message: str, *, schema: Any = None, **options: Unpack[Options]) -> Result:
        """All that the turn did, also if a limit stopped it."""
        return threads.wait(self.arun_full(message, schema=schema, **options))

    async def arun_full(
        self, message: str, *, schema: Any = None, **options: Unpack[Options]
    ) -> Result:
        """As `run_full`."""
        async for event in self.astream(message, schema=schema, **options):
            last = event
        assert isinstance(last, Result)
        return last

    def stream(
        self, message: str, *, schema: Any = None, **options: Unpack[Options]
    ) -> Generator[Event, None, None]:
        """The turn's events as they happen, and last its Result. Closing it cancels the turn."""
        return threads.iterate(self.astream(message, schema=schema, **options))

    async def astream(
        self, message: str, *, schema: Any = None, **options: Unpack[Options]
    ) -> AsyncGenerator[Event, None]:
        """As `stream`."""
        if unknown := options.keys() - Options.__annotations__.keys():
            known = ", ".join(["schema", *Options.__annotations__])
            raise TypeError(f"a message takes no {min(unknown)!r}; it takes {known}")
        form = _form(schema)
        ask = {**self._ask, **options, "message": message, "schema": form and form.schema}
        ask["channel_id"] = ask.pop("channel", self.channel)
        turn = AgentTurn(Client(self._socket), Turn.run(ask), self._tools, self._approver)
        self._turns.add(turn)
        try:
            async with contextlib.aclosing(turn.events(Transcript(self._hooks, form))) as events:
                async for event in events:
                    yield event
        finally:
            self._turns.discard(turn)

    def cancel(self) -> None:
        """Stop this Agent's running turns, from any thread, tool or hook. It doesn't wait."""
        for turn in list(self._turns):
            turn.cancel()


def _form(schema: Any) -> hints.Form | None:
    if isinstance(schema, Mapping):
        return hints.Form(dict(schema), lambda value: value)
    return None if schema is None else hints.form(schema)


def _by_name(functions: Iterable[Callable[..., Any]]) -> dict[str, Tool[..., Any]]:
    if isinstance(functions, str) or not isinstance(functions, Iterable):
        raise TypeError(f"tools takes a list of functions, not {functions!r}")
    tools: dict[str, Tool[..., Any]] = {}
    for function in functions:
        if isinstance(function, str):
            raise TypeError(f"tools takes functions; name {function!r} in builtin_tools")
        tool = function if isinstance(function, Tool) else Tool(function)
        if tools.setdefault(tool.name, tool) is not tool:
            raise ValueError(f"two tools are named {tool.name}; rename one with @tool(name=...)")
    return tools
