"""Reads what a request tells ZINO to do. It knows English wording only.

A call may be forced on its word, so it takes only a verb that opens a clause: "run it", but not
"is it safe to run it?".
"""

import re
from collections.abc import Iterator, Sequence

from zino_common.prompt.attachments import INTERPRETERS
from zino_common.prompt.parts import Intent

from . import intent_checks
from .mentions import FILE, files_in, paths_in, prose

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
_JOINT = re.compile(r"[,;:] | [-\u2013\u2014] | (?:and|or|then) ", re.IGNORECASE)
_POLITE = re.compile(
    r"(?:\W|(?:please|pls|kindly|just|now|also|and|then|so|first|finally|ok|hey|go ahead|help me"
    r"|(?:can|could|would|will) you|you can"
    r"|i(?: want| need|(?:.d| would) like) you to)\b){0,20}",
    re.IGNORECASE,
)
_NO_ORDER = re.compile(
    r"^how\b|\b(?:not|never|if|whether|how to|why|safe)\b|n.t\b(?! forget)", re.IGNORECASE
)

_REPEATING = rf"(?:every|each) (?:\S+ ){{0,2}}?(?:{intent_checks.PERIOD})"
_WHEN = rf"\b(?:{_REPEATING}|in (?:\S+ ){{1,3}}(?:minute|hour)|tomorrow|tonight|at \d)"
_OPENING_TIME = re.compile(
    r"(?:every|each|on|at|in|tomorrow|tonight|next|twice|once)\b[^,]{0,50}?"
    r"(?=\b(?:remind|ping|nudge|wake) me\b)",
    re.IGNORECASE,
)
_ACTIONS = {
    "cancel": r"stop (?:reminding|nudging|pinging)\b|(?:cancel|remove|delete|drop|stop|kill|scrap"
    r"|get rid"
    r"|(?:turn|switch) (?:\w+ )?off)\b",
    "schedule": r"(?:remind|ping|nudge|wake|bug) me\b(?! (?:what|who|where|when|how|which|why)\b"
    rf"| of\b(?!.*{_WHEN}))|schedule (?:a|an|it|the|this)\b"
    r"|(?:set(?: up)?|add|create|send me|give me|i (?:want|need)|i.d like) an? (?:\w+ )?"
    r"(?:reminder|job|alarm|timer|heads.up)|i(?:.d like| want| need) to be reminded"
    rf"|(?:do(?:n.t| not) let me forget|(?:check|run|report on) |(?:tell|ask) me to ).*{_WHEN}",
    "remember": r"(?:remember|memori[sz]e)\b(?! (?:what|who|where|when|how|which|to)\b)"
    r"|(?:keep|bear) (?:\w+ )?in mind\b|make a note\b|(?:note|jot) (?:\w+ )?(?:that|down|for)\b"
    r"|do(?:n.t| not) forget (?!to)|from now on\b|always (?:answer|reply|call|address)\b"
    r"|(?:fyi |(?:save|store|keep) th\w+ )?for (?:later|next time|(?:the )?(?:future|record))\b"
    r"|you know,|store the fact\b|(?:hang|hold) on ?to th(?:is|at)\b",
    "send": r"(?:send|e?-?mail|text|book|order|post|call(?! (?:it|them|me|the file)\b))\b",
    "host": r"(?:re(?:start|boot|load)|(?:un)?install|upgrade|enable|disable|kill|shut)\b",
    "run": r"(?:run|execute) (?:it|this|that|them|(?:the|my) (?:script|program|tests?)"
    r"|\S+\.(?:py|sh|js))\b",
    "write": r"(?:save|write|create|make|put|store|fix|mend|repair|correct|change|edit|update"
    r"|delete|remove|rename|move|copy|append|add|replace|export)\b",
}
_TO_FORGET = re.compile(
    r"(?:forget (?:that (?:i|my|we|our) (?!(?:ever |just )?(?:ask|said|mention|wrote|suggest))"
    r"(?:(?! and | but )[\w '-])+|\d(?:[ -]?\d){3,}"
    r"|(?:about )?(?:my|the|that|\w+.s) (?:\w+ )?(?:pass(?:word|phrase)|pin|token)"
    r"|(?:about )?(?:my|\w+.s) (?:\w+ )?(?:name|address|number|birthday|e-?mail|salary))"
    r"|(?:forget|erase|wipe|delete|remove) [^.!?\n]+ from your memor(?:y|ies))(?:,? please)?\W*",
    re.IGNORECASE,
)
"""It can't be undone, so it must be the whole message. "Forget IPv6" only changes the subject."""
_A_JOB = re.compile(
    r"\b(?:reminder|job)s?\b(?!['\u2019]s)|\b(?:reminding|nudging|pinging)\b", re.IGNORECASE
)
_EDIT = (
    r"(?:fix|mend|repair|correct|debug|edit|change|switch|update|bump|raise|lower|replace"
    r"|rename(?! \S+\.\w)|set(?! up| an?\b)|turn o(?:n|ff))\b(?!:| (?:me|nothing)\b)"
    r"|make (?:it|\w+\(\)) |sort (?:it\b|\w+ out\b)|put \w+ right\b|take .{1,40} out of\b"
    r"|get (?:\w+ ){1,3}(?:work|pass|runn)ing\b|in \S+\.\w+,? [^?]* should be\b"
    r"|(?:add|append|remove|delete)\b(?! up).*\b(?:to|from)\b"
)
_SOME_FILE = re.compile(
    r"\b(?:the|this|my|our) (?:\w+ )?(?:tests?|script|code|file|bug)\b|\breadme\b", re.IGNORECASE
)
_NAMED = rf"(?:an? (?:\w+ ){{0,2}}(?:file|script|program),? )?(?:called |named )?`?{FILE.pattern}"
_CREATE = (
    r"(?:(?:create|write|generate)(?: me)?|(?:make|give|i need|i want)(?: me)?(?= an? | \S+ with ))"
    rf" {_NAMED}"
)
_SAVE = (
    r"(?:(?:save|put|store|jot|stick|record|keep|leave|note)\b.*? (?:to|into|as|in)"
    r"|write (?:\w+ ){0,2}?(?:it|them|that|down|results?|answer|output) in"
    r"|(?:write|list|generate)\b(?! an? | all | the (?!first|\d))[^.]*? in"
    r"|i (?:need|want)\b.*? in(?= an? (?:\w+ )?file)"
    r"|(?:write|copy|export|dump|pull|extract|convert|merge|sort|turn)\b.*? (?:to|into|as))"
    rf" {_NAMED}"
)
_NEW = r"(?:create|make|write|generate|give|i (?:need|want))\b"
_LATER = re.compile(rf"remind|schedule|\bjob|{intent_checks.TIME}", re.IGNORECASE)
_DRAFT = r"(?:write|draft|compose|translate|rewrite|reword|summari[sz]e|proofread|tell)\b"


class Actions:
    def __init__(
        self,
        request: str,
        intent: Intent | None = None,
        *,
        in_job: bool = False,
        in_folder: bool = False,
        attached: Sequence[str] = (),
    ) -> None:
        self._clauses = list(_clauses(request))
        meant = intent_checks.confirmed(request, intent)
        self.kinds = {kind for kind, pattern in _ACTIONS.items() if self._find(pattern)}
        """Of the effects that it asks for."""
        if self._find(rf"{_REPEATING}[^?]*\b(?:(?:tell|ask|give|send|show) me|check|run)\b"):
            self.kinds.add("schedule")
        if not _A_JOB.search(request):
            self.kinds.discard("cancel")
        is_order = _TO_FORGET.fullmatch(_POLITE.sub("", request, count=1))
        if is_order and not (in_job or _A_JOB.search(request)):
            self.kinds, meant = {"forget"}, None
        if meant == "schedule" and "cancel" not in self.kinds:
            self.kinds = (self.kinds - {"remember", "send"}) | {"schedule"}
        elif meant in ("remember", "cancel") and self.kinds <= {"write", "send"}:
            self.kinds = {meant}
        if in_job:  # Its message says what to do when the time has come, as it now has.
            self.kinds -= {"schedule", "cancel"}
        later = bool(self.kinds & {"schedule", "remember"})
        if "schedule" in self.kinds:
            self.kinds -= {"run", "write", "cancel"}
        created = None if later else self._find(_CREATE)
        found = created or self._find(_SAVE)
        if found and "schedule" in self.kinds and _LATER.search(request.partition(found[1])[0]):
            found = None  # The job is to write it.
        is_open = not later and (attached or not self._find(_EDIT))
        named = intent_checks.result_in(request, meant, attached) if is_open else ""
        saved = self.file_to_save = found[1] if found else named
        paths = (path for path in paths_in(request) if saved and files_in(path) == [saved])
        self.path_to_save = next(paths, "")
        is_code = saved.rpartition(".")[2] in INTERPRETERS
        self.wants_program = bool(is_code and not attached and (named or self._find(_NEW)))
        """In a file. Without a file's name, it is wanted in the answer."""
        if saved:
            self.kinds = (self.kinds | {"write"}) - {"remember"}
        is_here = in_folder or attached or files_in(request) or _SOME_FILE.search(request)
        elsewhere = "\n" in request or re.search(r"(?<!\S)/(?!workspace)\w", request)
        changes = meant == "edit" or self._find(_EDIT)
        self.edits = bool(changes and is_here and not (elsewhere or saved or later))
        """A file that exists. Code that was pasted is changed in the answer."""
        self.adds = self.edits and bool(self._find(r"(?:add|append)\b"))
        if self.edits:
            self.kinds.add("write")
        self.wants_text = bool("\n" in request or self._find(_DRAFT)) and not saved
        """Then "I" in the answer may be someone else, and "the file" what was pasted."""
        self.wants_output = meant == "run" or "run" in self.kinds
        self.has_steps = bool(re.search(r"\b(?:and|then)\b", request, re.IGNORECASE))

    def _find(self, pattern: str) -> re.Match[str] | None:
        found = (re.match(pattern, order, re.IGNORECASE) for order in self._clauses)
        return next(filter(None, found), None)


def _clauses(request: str) -> Iterator[str]:
    """Each with the rest of its sentence. After "don't build and", what follows is no order."""
    for sentence in _SENTENCE_END.split(prose(request)):
        start, void = 0, False
        for joint in [*_JOINT.finditer(sentence), None]:
            rest = _POLITE.sub("", sentence[start:], count=1)
            clause = sentence[start : joint.start() if joint else None]
            if not void:
                yield rest
                if when := _OPENING_TIME.match(rest):
                    yield rest[when.end() :]
            if joint:
                void = joint[0].strip().isalpha() and (void or bool(_NO_ORDER.search(clause)))
                start = joint.end()
