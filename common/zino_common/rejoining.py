"""What a client needs to ride out a restart of the daemon. No I/O, and light to import."""

import os
import time
from typing import Any

from .errors import ZinoError

Event = dict[str, Any]

PATIENCE_SECONDS = 15.0
PAUSE_SECONDS = 0.1


def daemon_left(error: ZinoError) -> bool:
    return error.code in ("daemon_unreachable", "stopping")


def identity(request_id: str | None) -> Event:
    """The fields by which a turn can be found again."""
    if request_id:
        return {"request_id": request_id}
    return {"request_id": os.urandom(12).hex(), "transient": True}


class Outage:
    """Bounds the wait for the daemon's return."""

    def __init__(self) -> None:
        self._deadline: float | None = None

    def may_pass(self, error: ZinoError) -> bool:
        """Whether to try again."""
        self._deadline = self._deadline or time.monotonic() + PATIENCE_SECONDS
        return daemon_left(error) and time.monotonic() < self._deadline

    def over(self) -> None:
        self._deadline = None


class Unseen:
    """A turn that is joined again starts from its first event. This lets only the news through."""

    def __init__(self) -> None:
        self.turn_id: str | None = None
        self._shown: list[str] = []
        self._earlier = ""
        """All that was shown, while the text that comes again keeps to it."""
        self._matched = 0
        self._reply = 0
        """Where the text after the last tool begins."""
        self._seen: set[tuple[str, str]] = set()
        self._length = 0
        self._greeted = False

    def joining(self) -> None:
        self._greeted = False

    def of(self, event: Event) -> list[Event]:
        kind = event["type"]
        if kind == "done" and not self._greeted and "full_text" in event:
            # A follower of a turn that has ended is sent nothing but its result.
            self.of({"type": "accepted", "turn_id": event["turn_id"], "ended": True})
            text = {"type": "chunk", "delta": event["full_text"]}
            return (self.of(text) if event["full_text"] else []) + self.of(event)
        if kind == "accepted":
            self._greeted = True
            again, self.turn_id = self.turn_id is not None, event["turn_id"]
            self._matched = self._reply if event.get("ended") else 0
            self._earlier = "".join(self._shown)
            if not self._earlier[self._matched :].strip():
                self._earlier = ""
            return [] if again else [event]
        if kind == "chunk" and self._earlier:
            return self._catch_up(event["delta"])
        if kind == "reasoning" and self._earlier:
            return []
        if key := event.get("approval_id") or (kind != "tool_call" and event.get("call_id")):
            if (kind, key) in self._seen and kind != "approval":
                return []
            self._seen.add((kind, key))
        voided = self._retract() if kind in ("retract", "tool_start", "done", "ended") else []
        return voided + self._show(event)

    def _show(self, event: Event) -> list[Event]:
        if event["type"] == "chunk":
            self._shown.append(event["delta"])
            self._length += len(event["delta"])
        elif event["type"] == "retract":
            self._length = max(self._length - event["characters"], 0)
            self._shown = ["".join(self._shown)[: self._length]]
        elif event["type"] in ("tool_start", "tool_done", "denied"):
            self._reply = self._length
        return [event]

    def _catch_up(self, delta: str) -> list[Event]:
        """Spacing is ignored, since the record doesn't keep all that lay between two replies."""
        earlier, taken = self._earlier, 0
        end = len(earlier.rstrip())
        while taken < len(delta) and self._matched < end:
            if delta[taken] == earlier[self._matched]:
                taken, self._matched = taken + 1, self._matched + 1
            elif delta[taken].isspace():
                taken += 1
            elif earlier[self._matched].isspace():
                self._matched += 1
            else:
                break
        rest = delta[taken:]
        if self._matched >= end:
            same = len(os.path.commonprefix([rest, earlier[self._matched :]]))
            rest, self._matched = rest[same:], self._matched + same
        events = self._retract() if rest or self._matched == len(earlier) else []
        return events + (self._show({"type": "chunk", "delta": rest}) if rest else [])

    def _retract(self) -> list[Event]:
        """Take back what did not come again, from the start of its line."""
        earlier, self._earlier = self._earlier, ""
        if not earlier[self._matched :].strip():
            return []
        line = earlier.rfind("\n", 0, self._matched) + 1
        line = max(line, min(self._reply, self._matched))
        events = self._show({"type": "retract", "characters": len(earlier) - line})
        kept = earlier[line : self._matched]
        return events + (self._show({"type": "chunk", "delta": kept}) if kept else [])
