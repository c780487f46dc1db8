"""Shows a turn as it happens."""

import shlex
import sys

from .client import Event
from .output import complain, faint, harmless, print_json, visible

_STOPS = {
    "max_iterations": "stopped at limits.max_iterations",
    "budget": "stopped at a limit, so the answer may be incomplete",
    "loop": "stopped, as the model kept repeating itself",
    "cancelled": "the turn was cancelled",
}


class View:
    """On a terminal the text streams. Off one, stdout is kept for the answer alone."""

    def __init__(self, *, as_json: bool, as_value: bool = False) -> None:
        """`as_value` keeps stdout for the JSON that fits a schema, on a terminal too."""
        self._as_json = as_json
        self._as_value = as_value
        self._streaming = sys.stdout.isatty() and not (as_json or as_value)
        self._in_line = False

    def show(self, event: Event) -> None:
        match event["type"]:
            case "chunk" if self._streaming:
                print(harmless(event["delta"]), end="", flush=True)
                self._in_line = not event["delta"].endswith("\n")
            case "retract" if self._streaming:
                self._progress("[the reply broke off; it goes on from the line that changed]")
            case "child" if (inner := event["event"])["type"] == "tool_start":
                indent, name = "  " * len(event["path"]), event["path"][-1]
                self._progress(f"{indent}{name}: [{inner['name']}] {inner['description']}")
            case "tool_start":
                self._progress(f"[{event['name']}] {event['description']}")
            case "denied":
                self.end_line()
                for line in event["message"].splitlines():
                    complain(visible(f"[{event['tool']}] {line}"))
            case "tool_done" if not event["ok"]:
                self._progress(f"[{event['name']}] failed")

    def finish(self, answer: Event, channel: str | None, *, here: bool = False) -> None:
        if self._as_json:
            print_json(answer)
        elif self._as_value or (answer.get("value") is not None and not self._streaming):
            if answer["stop_reason"] == "answer":
                print_json(answer.get("value"))
        elif not self._streaming and answer["full_text"]:
            print(answer["full_text"])
        if (reason := answer["stop_reason"]) == "answer":
            return
        limit = answer.get("limit")
        complain(f"stopped at {limit}" if limit else _STOPS.get(reason, "the turn was stopped"))
        if reason != "cancelled" and answer["stored"]:
            complain(f"to go on: zino-cli continue {'--here ' * here}{_as_argument(channel)}")
        elif reason != "cancelled":
            complain("it isn't stored; a turn in a --channel can be continued")

    def end_line(self) -> None:
        if self._in_line:
            print(flush=True)
        self._in_line = False

    def _progress(self, line: str) -> None:
        self.end_line()
        print(faint(harmless(line), sys.stderr), file=sys.stderr, flush=True)


def _as_argument(channel: str | None) -> str:
    name = shlex.quote(channel or "CHANNEL")
    return f"--channel={name}" if name.startswith("-") else name
