"""Says whether a request's wording bears out the intent that zino-ctx has guessed. English only.

A guess alone must never change a file, run a program, or make or remove a job or a memory.
"""

import re
from collections.abc import Sequence

from zino_common.prompt.parts import Intent

from .mentions import FILE

PERIOD = r"minute|hour|\w*day|morning|afternoon|evening|night|week|month"
TIME = (
    rf"\d ?(?:[ap]m|[hm])\b|\d[:.]\d\d|\d(?:st|nd|rd|th)\b|(?:{PERIOD}|min|hr|sec|year)(?:s|ly)?\b"
    r"|\b(?:daily|noon|tomorrow|o.clock|at (?:\d\d?|half|one|two|three|four|five|six|seven|eight"
    r"|nine|ten|eleven|twelve))\b"
)
_CLAUSE = r"(?:\A|[.!?,;:] )(?:please |just |so |(?:can|could|would) you )*"
_NOT = r"(?:n.t|\bnot|\bnever|\bwithout) (?:ever )?"

_NO_ORDER = (
    rf"{_CLAUSE}(?:wh(?:at|y|o|ich|en|ere)|how|is|are|was|do(?:es)?|did|has|should|any)\b"
    r"(?! not\b|n.t)[^.!?,]*[.?]?\s*\Z"
    r"|\A\W*(?:thank|cheers|great)|\b(?:understand|explain|just tell|only (?:tell|want|ask)"
    r"|myself|(?:change|touch) nothing|(?:works?|fine|pass(?:es)?) now|propose|suggest)"
    rf"|{_NOT}(?:chang|touch|edit|fix|modif|delet|remov|cancel|sav|creat|mak|writ|stor)"
)
_LOOKS = rf"{_CLAUSE}(?:show|list|print|read|describe|review|summari[sz]e|count|compare|check)\b"
_SIGNS: dict[Intent | None, str] = {
    "edit": r"error|\b(?:fail|crash|die[sd]|bugs?\b|broke|wrong|typo|misspel|missing|off.by|should"
    r"|ought|instead|rather|still|supposed|meant to|needs?\b|too \w|opposite|backwards|not\b)|n.t\b"
    rf"|{_CLAUSE}(?:swap|remove|delete|drop|add|append|insert|include|pin|wrap|move|handle|extend"
    r"|split|take|strip|use|increase|decrease|reduce|enable|disable|comment|refactor|tidy|simplify"
    r"|implement|make|get|put|turn|point|have|let|guard|catch|mark|upgrade|modify|finish"
    r"|patch|update|rewrite|round|stop|i.d (?:like|prefer))\b",
    "schedule": TIME,
    "cancel": r"\b(?:stop|cancel|unschedule|remove|delete|drop|scrap|kill|clear|end|quit|disable"
    r"|rid|off|enough|no (?:more|longer|need)|any ?more|needn.t|never mind|forget|can go)\b",
    "run": r"\b(?:run|execut|launch|try|print|output|result|give|get|comes? out|compute|spin)",
}
_VETOES: dict[Intent | None, str] = {
    "edit": _LOOKS,
    "create": rf"{_CLAUSE}(?:show|print|read|delete|remove)\b",
    "schedule": rf"\bcron|{_NOT}(?:remind|schedule|ping|set|wake)",
    "remember": rf"{_NOT}(?:remember|keep|note|memori)|{_CLAUSE}(?:forget|erase)\b",
}
_BANS_RUNNING = rf"(?:{_NOT}|\bbefore (?:i|we|you) |\bsafe to )(?:run|execut|start)"

_NEW_FILE = (
    r"\b(?:an?|new|empty|blank|file|script|called|named|name|(?:call|name) it|as|into"
    r"|(?:output|\w+ed|go(?:es)?|belongs?|it|them|that) (?:in|to|under))[,:]? `?\Z"
    r"|-> `?\Z"
)
_DESTINATION = r"(?:\b(?:in|to|into)|->) `?\Z"
_IS_THERE = r"\b(?:is|are|was|were|uses?|used|keep|lives?|found|defined)\b[^.;,]{0,20}\Z"
_COMPARES = r"\b(?:compar|differ|match|same|similar|like|against|already|missing|add\b|append|look)"


def confirmed(request: str, intent: Intent | None) -> Intent | None:
    """The intent, or None."""
    if intent in _SIGNS and not _holds(request, _SIGNS[intent]):
        return None
    if intent == "run":  # "What does it print?" is an order too.
        return None if bans_running(request) else intent
    is_vetoed = intent in _VETOES and _holds(request, _VETOES[intent])
    return None if is_vetoed or _holds(request, _NO_ORDER) else intent


def bans_running(request: str) -> bool:
    return _holds(request, _BANS_RUNNING)


def result_in(request: str, meant: Intent | None, attached: Sequence[str]) -> str:
    """Beside an attachment, "the errors in b.txt" are to go there. Without, they are there."""
    may_go = attached and not _holds(request, f"{_NO_ORDER}|{_COMPARES}")
    for found in reversed(list(FILE.finditer(request))):
        before = request[: found.start()]
        goes_there = may_go and _holds(before, _DESTINATION)
        is_new = meant == "create" and _holds(before, _NEW_FILE)
        if found[1] not in attached and (goes_there or is_new) and not _holds(before, _IS_THERE):
            return found[1]
    return ""


def _holds(text: str, pattern: str) -> bool:
    return bool(re.search(pattern, text, re.IGNORECASE))
