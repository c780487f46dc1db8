"""What goes with each message to a small model: the few tools that suit it, and perhaps the time.

It depends only on the messages so far, so each looks the same in every later prompt.
"""

import re
import time

from zino_common.attachments import Attachment, attachments_in, request_in
from zino_common.prompt import Exchange, Shortcut
from zino_common.record import Turn
from zino_common.templates import Say

MAX_SUITED = 3
_MAX_LAYOUTS = 2
_MAX_FIELDS = 20

# Given the time with every message, a small model copies it into its answers.
_ABOUT_TIME = re.compile(
    r"\b(?:today|tonight|tomorrow|yesterday|what time|time is it|the (?:date|time)\b|what day|ago"
    r"|(?:next|last|this|on) (?:week|month|year|morning|afternoon|evening|[a-z]+day)"
    r"|in \S+ (?:minute|hour|day|week|month)|until|since|how old|remind)",
    re.IGNORECASE,
)


class Briefing:
    def __init__(self, shortcuts: list[Shortcut], say: Say) -> None:
        self.described: list[str] = []
        """No message describes a tool that an earlier one has."""
        self._shortcuts = [shortcut for shortcut in shortcuts if not shortcut.core]
        self._say = say

    def add(self, turn: Turn) -> Exchange:
        request, parts = request_in(turn.message), []
        if new := [s for s in suited(self._shortcuts, request) if s.name not in self.described]:
            self.described += [shortcut.name for shortcut in new]
            parts.append(self._say("suited-tools", tools="\n".join(s.declared() for s in new)))
        if _ABOUT_TIME.search(request):
            now = time.strftime("%A %Y-%m-%d %H:%M %Z", time.localtime(turn.time))
            parts.append(self._say("time", time=now))
        layouts = map(self._layout, attachments_in(turn.message)[:_MAX_LAYOUTS])
        message = "\n\n".join(filter(None, [*parts, turn.message, *layouts]))
        return Exchange(message, turn.steps, turn.images)

    def _layout(self, attachment: Attachment) -> str:
        """How to read a long file's lines. A small model can't count the fields for itself."""
        line = attachment.first_line
        if attachment.path.lower().endswith((".csv", ".tsv")):
            delimiter = max(",;\t|", key=line.count)
            return "" if delimiter == "," else self._say("table", delimiter=repr(delimiter))
        if line.startswith(("{", "[{")) or not 1 < len(fields := line.split()) <= _MAX_FIELDS:
            return ""
        numbered = ", ".join(f"[{number}] {field}" for number, field in enumerate(fields))
        return self._say("fields", fields=numbered)


def suited(shortcuts: list[Shortcut], request: str) -> list[Shortcut]:
    """Those with the most cues to spare, and of equals the first."""
    spare = [
        (
            sum(bool(re.search(cue, request, re.IGNORECASE)) for cue in each.cues)
            - each.least_cues,
            each,
        )
        for each in shortcuts
    ]
    best = sorted((pair for pair in spare if pair[0] >= 0), key=lambda pair: -pair[0])
    return [shortcut for _, shortcut in best[:MAX_SUITED]]
