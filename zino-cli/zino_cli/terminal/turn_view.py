"""Shows a turn as it happens."""

from __future__ import annotations

import contextlib
import json
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Protocol

from .output import complain, faint, print_json, sanitize, visible

if TYPE_CHECKING:
    from zino_common import api

_STOPS = {
    "max_iterations": "stopped at limits.max_iterations",
    "budget": "stopped at a limit, so the answer may be incomplete",
    "loop": "stopped, as the model kept repeating itself",
    "cancelled": "the turn was cancelled",
}


class View(Protocol):
    def showing(self) -> contextlib.AbstractContextManager[None]:
        """Around all of a turn's events, however it ends."""

    def paused(self) -> contextlib.AbstractContextManager[None]:
        """Leaves the terminal to a prompt or a command. Any thread may call it."""

    def show(self, event: api.TurnEvent) -> None: ...


def why_stopped(reason: str | None, limit: str | None = None) -> str:
    return f"stopped at {limit}" if limit else _STOPS.get(reason or "", "the turn was stopped")


def why_retracted(event: api.Retract) -> str:
    if event.reason == "doubt":
        return "ignore that answer: ZINO has sent the model back to finish or check its work"
    return "the reply broke off; it goes on from the line that changed"


def warning_in(event: api.TurnEvent) -> str | None:
    """What a call, also a sub-agent's, is about to do that can't be undone."""
    start = event.event if event.type == "child" else event
    return start.warning if start.type == "tool_start" else None


class PlainView:
    """On a terminal the text streams. Off one, stdout is kept for the answer alone."""

    def __init__(
        self, *, as_json: bool, as_value: bool = False, verbose: bool = False, quiet: bool = False
    ) -> None:
        """`as_value` keeps stdout for the JSON that fits a schema, on a terminal too."""
        self._as_json = as_json
        self._as_value = as_value
        self._streaming = sys.stdout.isatty() and not (as_json or as_value or quiet)
        self._verbose = verbose
        self._quiet = quiet
        self._in_line = False
        self._in_thought = False

    @contextlib.contextmanager
    def showing(self) -> Iterator[None]:
        try:
            yield
        finally:
            self.end_line()

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        self.end_line()
        yield

    def show(self, event: api.TurnEvent) -> None:
        if warning := warning_in(event):
            self.end_line()
            complain(visible(warning))
        if self._quiet:
            return
        match event.type:
            case "reasoning" if self._verbose:
                if self._in_line:
                    self.end_line()
                thought = faint(sanitize(event.delta), sys.stderr)
                print(thought, end="", file=sys.stderr, flush=True)
                self._in_thought = not event.delta.endswith("\n")
            case "chunk" if self._streaming:
                if self._in_thought:
                    self.end_line()
                print(sanitize(event.delta), end="", flush=True)
                self._in_line = not event.delta.endswith("\n")
            case "retract" if self._streaming:
                self._progress(f"[{why_retracted(event)}]")
            case "child" if event.event.type == "tool_start":
                indent, name, inner = "  " * len(event.path), event.path[-1], event.event
                self._progress(f"{indent}{name}: [{inner.name}] {inner.description}")
            case "tool_start":
                self._progress(f"[{event.name}] {event.description}")
                if self._verbose:
                    self._progress("  " + json.dumps(event.arguments, ensure_ascii=False))
            case "denied":
                self.end_line()
                for line in event.message.splitlines():
                    complain(visible(f"[{event.tool}] {line}"))
            case "tool_done" if self._verbose:
                outcome = "done" if event.ok else "failed"
                heading = f"[{event.name}] {outcome} in {event.seconds:.1f} s"
                lines = (f"  {line}".rstrip() for line in event.output.split("\n"))
                self._progress("\n".join([heading, *lines]).rstrip())
            case "tool_done" if not event.ok:
                self._progress(f"[{event.name}] failed")

    def finish(
        self, answer: api.Answer, channel: str | None, *, here: bool = False, own: bool = False
    ) -> None:
        """`own` if this zino-cli began the turn, which can then be continued without a channel."""
        if self._as_json:
            print_json(answer)
        elif self._as_value or (answer.value is not None and not self._streaming):
            if answer.stop_reason == "answer":
                print_json(answer.value)
        elif not self._streaming and answer.full_text:
            print(sanitize(answer.full_text) if sys.stdout.isatty() else answer.full_text)
        if answer.renamed_to and not self._as_json:
            complain(f"this channel is now named {visible(channel := answer.renamed_to)}")
        if (reason := answer.stop_reason) == "answer":
            return
        complain(why_stopped(reason, answer.limit))
        if reason != "cancelled" and answer.stored:
            complain(f"to go on: zino-cli continue {'--here ' * here}{_as_argument(channel)}")
        elif reason != "cancelled" and own:
            complain("to go on: zino-cli continue" + " --here" * here)
        elif reason != "cancelled":
            complain("it isn't stored; a turn in a --channel can be continued")

    def end_line(self) -> None:
        if self._in_line:
            print(flush=True)
        if self._in_thought:
            print(file=sys.stderr, flush=True)
        self._in_line = self._in_thought = False

    def _progress(self, line: str) -> None:
        self.end_line()
        print(faint(sanitize(line), sys.stderr), file=sys.stderr, flush=True)


def _as_argument(channel: str | None) -> str:
    import shlex

    name = shlex.quote(channel or "CHANNEL")
    return f"--channel={name}" if name.startswith("-") else name
