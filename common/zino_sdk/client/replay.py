"""A turn that is joined again starts from its first event. This lets only the news through."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from .protocol import typed

if TYPE_CHECKING:
    from zino_common import api


class Replay:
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

    def unseen(self, event: api.TurnEvent) -> list[api.TurnEvent]:
        match event.type:
            case "accepted":
                again = self.turn_id is not None
                self.begin(event.turn_id, ended=event.ended)
                return [] if again else [event]
            case "chunk" if self._earlier:
                return self._catch_up(event.delta)
            case "reasoning" if self._earlier:
                return []
            case "decided" if self._is_repeat(event.type, event.approval_id):
                return []
            case "tool_start" | "tool_done" if self._is_repeat(event.type, event.call_id):
                return []
            case "retract" | "tool_start":
                return self.retract() + self._show(event)
        return self._show(event)

    def begin(self, turn_id: str, *, ended: bool) -> None:
        """Its text comes from the start, or if it has `ended` from after its last tool."""
        self.turn_id = turn_id
        self._matched = self._reply if ended else 0
        self._earlier = "".join(self._shown)
        if not self._earlier[self._matched :].strip():
            self._earlier = ""

    def text(self, delta: str) -> list[api.TurnEvent]:
        return self.unseen(typed({"type": "chunk", "delta": delta})) if delta else []

    def retract(self) -> list[api.TurnEvent]:
        """Take back what did not come again, from the start of its line."""
        earlier, self._earlier = self._earlier, ""
        if not earlier[self._matched :].strip():
            return []
        line = earlier.rfind("\n", 0, self._matched) + 1
        line = max(line, min(self._reply, self._matched))
        voided = typed({"type": "retract", "characters": len(earlier) - line})
        return self._show(voided) + self.text(earlier[line : self._matched])

    def _is_repeat(self, kind: str, key: str) -> bool:
        known = (kind, key) in self._seen
        self._seen.add((kind, key))
        return known

    def _show(self, event: api.TurnEvent) -> list[api.TurnEvent]:
        match event.type:
            case "chunk":
                self._shown.append(event.delta)
                self._length += len(event.delta)
            case "retract":
                self._length = max(self._length - event.characters, 0)
                self._shown = ["".join(self._shown)[: self._length]]
            case "tool_start" | "tool_done" | "denied":
                self._reply = self._length
        return [event]

    def _catch_up(self, delta: str) -> list[api.TurnEvent]:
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
        return self.retract() + self.text(rest) if rest or self._matched == len(earlier) else []
