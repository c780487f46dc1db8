"""What goes with each message to a small model: the few tools that suit it, and perhaps the time.

It depends only on the messages so far, so each looks the same in every later prompt.
"""

import re
import time

from zino_common.config.templates import Say
from zino_common.prompt import host_work
from zino_common.prompt.attachments import (
    attachments_in,
    before_paste,
    job_findings_in,
    job_note_in,
    new_problems_in,
    request_in,
)
from zino_common.prompt.parts import (
    MAX_SUITED,
    Exchange,
    HostWork,
    Intent,
    Shortcut,
    names_of_others,
    suited,
)
from zino_common.prompt.quotes import quotes_in
from zino_common.prompt.record import Turn

from . import intent

# Given the time with every message, a small model copies it into its answers.
_ABOUT_TIME = re.compile(
    r"\b(?:today|tonight|tomorrow|yesterday|what time|time is it|the (?:date|time)\b|what day|ago"
    r"|(?:next|last|this|on) (?:week|month|year|morning|afternoon|evening|[a-z]+day)"
    r"|in \S+ (?:minute|hour|day|week|month)|until|since|how old|remind)",
    re.IGNORECASE,
)
_ENGLISH = re.compile(
    r"\b(?:the|and|of|to|you|my|it|this|that|for|with|what|how|which|who|why|when|where|please"
    r"|are|can|about|your|there|thanks|good)\b",
    re.IGNORECASE,
)
_FOREIGN = re.compile(
    r"[^\W\x00-\x7f]|\b(?:der|die|das|den|und|ich|mich|mir|ist|wie|le|la|les|est|je|moi|de|el|los"
    r"|que|por|una?|il|di|che|em|uma?|het|een|ik)\b",
    re.IGNORECASE,
)
_WORD_OUTSIDE_PATHS = re.compile(r"(?<![\w/.-])\w+\b(?!\.\w)")
_FORMS = {"repair": "suggested", "install": "suggested", "service": "service", "timer": "timer"}
"""What builds the plan for each kind of work on the host."""


class Preambles:
    def __init__(self, shortcuts: list[Shortcut], say: Say, *, in_folder: bool = False) -> None:
        self.described: list[str] = []
        """No message describes a tool that an earlier one has."""
        self.intent: Intent | None = None
        """Of the last message."""
        self.host_work: HostWork | None = None
        self._in_folder = in_folder
        self._shortcuts = [shortcut for shortcut in shortcuts if not shortcut.core]
        self._names = {shortcut.name for shortcut in shortcuts if "_" in shortcut.name}
        """Those that are no ordinary words."""
        self._say = say
        self._named_others = False

    def add(self, turn: Turn) -> Exchange:
        request, parts = request_in(turn.message), []
        attachments = attachments_in(turn.message)
        foreign = _FOREIGN.search(request) and not _ENGLISH.search(request)
        asked = before_paste(request)
        has_files = self._in_folder or bool(attachments) or asked != request
        # A guess must not overrule a request that says which tool to call.
        guess = not foreign and self._names.isdisjoint(_WORD_OUTSIDE_PATHS.findall(asked))
        self.intent = intent.of(asked, has_files=has_files) if guess else None
        is_elsewhere = self._in_folder or attachments or not guess
        if findings := job_findings_in(turn.message):
            self.host_work = host_work.of_alert(before_paste(request), new_problems_in(findings))
        else:
            self.host_work = None if is_elsewhere else self._host_work(request, turn.message)
        form = _FORMS.get(self.host_work.kind) if self.host_work else None
        has_log = any(attachment.is_log for attachment in attachments)
        due = [
            s for s in self._shortcuts if (form and s.builds == form) or (has_log and s.for_logs)
        ]
        cued = suited(self._shortcuts, request, self.intent)
        if job_note_in(turn.message):  # Its "remind me" is due now, and not to be scheduled.
            cued = [shortcut for shortcut in cued if shortcut.tool != "job"]
        chosen = list(dict.fromkeys(due + cued))[:MAX_SUITED]
        if new := [each for each in chosen if each.name not in self.described]:
            self.described += [shortcut.name for shortcut in new]
            parts.append(self._say("suited-tools", tools="\n".join(s.declared() for s in new)))
        if foreign:
            parts.append(self._others())
        if foreign or _ABOUT_TIME.search(request):
            now = time.strftime("%A %Y-%m-%d %H:%M %Z", time.localtime(turn.time))
            parts.append(self._say("time", time=now))
        message = "\n\n".join(filter(None, [*parts, turn.message]))
        return Exchange(message, turn.steps, turn.images)

    def _host_work(self, request: str, message: str) -> HostWork | None:
        """An alert that a message quotes is what "fix it" is about. A "yes" may answer anything."""
        alert = host_work.of_alert(request, quotes_in(message))
        before = alert if alert and alert.kind == "repair" else self.host_work
        if before and before.kind in ("explain", "repair") and host_work.goes_on(request):
            return HostWork("repair", before.problem)
        kind = host_work.kind_of(request, self.intent)
        if kind == "explain" and before_paste(request) != request:
            return None  # What it has pasted may be from any machine.
        return kind and HostWork(kind, request)

    def _others(self) -> str:
        """Cues are English. Names alone are a poor guide, and distract where cues can work."""
        names = "" if self._named_others else names_of_others(self._shortcuts)
        self._named_others = True
        return names and self._say("other-tools", names=names)
