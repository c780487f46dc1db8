"""Reads what a request tells ZINO to do. It knows English wording only.

A call may be forced on its word, so it takes only a verb that opens a clause: "run it", but not
"is it safe to run it?".
"""

import re
from collections.abc import Iterator

from zino_common import ops

from .mentions import FILE, files_in, prose

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
_JOINT = re.compile(r"[,;:] | [-\u2013\u2014] | (?:and|or|then) ", re.IGNORECASE)
_POLITE = re.compile(
    r"(?:\W|(?:please|pls|kindly|just|now|also|and|then|so|first|finally|ok|hey|go ahead|help me"
    r"|(?:can|could|would|will) you|i(?: want| need|(?:.d| would) like) you to)\b){0,20}",
    re.IGNORECASE,
)
_NO_ORDER = re.compile(r"\b(?:not|never|if|whether|how|why|safe)\b|n.t\b(?! forget)", re.IGNORECASE)

_ORDERS = {
    "cancel": r"stop (?:reminding|nudging|pinging)\b|(?:cancel|remove|delete|drop|stop|get rid"
    r"|(?:turn|switch) (?:\w+ )?off)\b",
    "schedule": r"(?:(?:every|each|on|at|in|to\w+|next)\b[^,]{0,50})?(?:remind|ping|nudge) me\b"
    r"(?! (?:what|who|where|when|how|which|of|why)\b)|schedule (?:a|an|it|the|this)\b"
    r"|(?:set(?: up)?|add|create) an? (?:\w+ )?(?:reminder|job)"
    r"|(?:check|run|report on)\b.*\bevery (?:\S+ )?(?:minute|hour|\w*day|morning|night)",
    "remember": r"remember\b(?! (?:what|who|where|when|how|which|to)\b)|keep (?:\w+ )?in mind\b"
    r"|make a note\b|note (?:that|down)\b|do(?:n.t| not) forget (?!to)|from now on\b"
    r"|(?:fyi )?for (?:later|next time|(?:the )?future)\b",
    "send": r"(?:send|e?-?mail|text|book|order|post|call)\b",
    "host": r"(?:re(?:start|boot|load)|(?:un)?install|upgrade|enable|disable|kill|shut)\b",
    "run": r"(?:run|execute) (?:it|this|that|them|(?:the|my) (?:script|program|tests?)"
    r"|\S+\.(?:py|sh|js))\b",
    "write": r"(?:save|write|create|make|put|store|fix|mend|repair|correct|change|edit|update"
    r"|delete|remove|rename|move|copy|append|add|replace|export)\b",
}
_A_JOB = re.compile(r"\b(?:reminder|job)\b(?!.s)|\b(?:reminding|nudging|pinging)\b", re.IGNORECASE)
_MEND = (
    r"(?:fix|mend|repair|correct|debug|edit|change|switch|update|bump|raise|lower|replace"
    r"|rename(?! \S+\.\w)|set(?! up| an?\b)|turn o(?:n|ff))\b(?!:| (?:me|nothing)\b)"
    r"|make (?:it|\w+\(\)) |sort \w+ out\b|(?:add|append|remove|delete)\b(?! up).*\b(?:to|from)\b"
)
_SOME_FILE = re.compile(
    r"\b(?:the|this|my|our) (?:\w+ )?(?:tests?|script|code|file|bug)\b|\breadme\b", re.IGNORECASE
)
_NAMED = rf"(?:an? (?:\w+ ){{0,2}}(?:file|script|program),? )?(?:called |named )?`?{FILE.pattern}"
_CREATE = rf"(?:create|make|write|generate|i (?:need|want)(?= an? ))(?: me)? {_NAMED}"
_SAVE = (
    r"(?:(?:save|put|store|jot|stick|record)\b.*? (?:to|into|as|in)"
    r"|write (?:\w+ ){0,2}?(?:it|them|that|down|results?|answer|output) in"
    r"|(?:write|copy|export|dump|pull|extract|convert|merge|sort)\b.*? (?:to|into|as))"
    rf" {_NAMED}"
)
_DRAFT = r"(?:write|draft|compose|translate|rewrite|reword|summari[sz]e|proofread|tell)\b"


class Orders:
    def __init__(self, request: str, *, in_job: bool = False, attached: bool = False) -> None:
        self._orders = list(_clauses(request))
        self.kinds = {kind for kind, pattern in _ORDERS.items() if self._find(pattern)}
        """Of the deeds that it asks for."""
        if in_job:  # Its message says what to do when the time has come, as it now has.
            self.kinds -= {"schedule", "cancel"}
        if "schedule" in self.kinds or not _A_JOB.search(request):
            self.kinds.discard("cancel")
        later = bool(self.kinds & {"schedule", "remember"})
        if "schedule" in self.kinds:
            self.kinds -= {"run", "write"}
        created = None if later else self._find(_CREATE)
        saved = created or (None if "schedule" in self.kinds else self._find(_SAVE))
        self.file_to_save = saved[1] if saved else ""
        self.wants_program = bool(created and created[1].endswith((".py", ".sh", ".js")))
        """In a file. Without a file's name, it is wanted in the answer."""
        if saved:
            self.kinds.add("write")
        is_here = attached or files_in(request) or _SOME_FILE.search(request)
        elsewhere = "\n" in request or re.search(r"(?<!\S)/(?!workspace)\w", request)
        self.mends = bool(self._find(_MEND) and is_here and not (elsewhere or saved or later))
        """A file that exists. Code that was pasted is mended in the answer."""
        self.adds = self.mends and bool(self._find(r"(?:add|append)\b"))
        if self.mends:
            self.kinds.add("write")
        self.wants_text = bool("\n" in request or self._find(_DRAFT)) and not saved
        """Then "I" in the answer may be someone else, and "the file" what was pasted."""
        self.has_steps = bool(re.search(r"\b(?:and|then)\b", request, re.IGNORECASE))

    def _find(self, pattern: str) -> re.Match[str] | None:
        found = (re.match(pattern, order, re.IGNORECASE) for order in self._orders)
        return next(filter(None, found), None)


def of(task: ops.RunAgent) -> Orders:
    return Orders(task.request, in_job=task.in_job, attached=bool(task.attachments))


def _clauses(request: str) -> Iterator[str]:
    """Each with the rest of its sentence. After "don't build and", what follows is no order."""
    for sentence in _SENTENCE_END.split(prose(request)):
        start, void = 0, False
        for joint in [*_JOINT.finditer(sentence), None]:
            rest = _POLITE.sub("", sentence[start:], count=1)
            clause = sentence[start : joint.start() if joint else None]
            if not void:
                yield rest
            if joint:
                void = joint[0].strip().isalpha() and (void or bool(_NO_ORDER.search(clause)))
                start = joint.end()
