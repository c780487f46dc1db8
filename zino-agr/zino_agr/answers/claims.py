"""Reads what an answer claims. It knows English wording only."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

from ..requests.mentions import FILE, files_in, prose

_SENTENCE_END = re.compile(r"(?<=[.!?:])\s+|\n|, so ")
_NOT_A_CLAIM = re.compile(
    r"\?$|^ *>|n['\u2019]t\b|\b(?:not|no|never|nothing|cannot|unable|if|once|after|when|until"
    r"|whether|would|could|should|make sure|ensure)\b",
    re.IGNORECASE,
)
_FIRST_PERSON = r"\bI(?:['\u2019]ve| have)?"
_PASSIVE = r"^|\b(?:ha(?:s|ve) been|is|are|was|were|and)|(?=\w+s again)"
_NO_ACCESS = re.compile(
    r"(?:can['\u2019]?t|cannot|unable to|n['\u2019]t have|not have)\b[^.]{0,30}"
    r"\b(?:see|access|read|open|view|run|execute)\b[^.]{0,40}\b(?:files?|code|script|folder)\b"
    r"|\b(?:provide|share|paste)\b[^.]{0,30}\b(?:files?|code|script|contents?)\b",
    re.IGNORECASE,
)
_NO_MEMORY = re.compile(
    r"(?:n['\u2019]t|not|no) (?:have )?(?:\w+ ){0,3}(?:personal|(?:previous|past) conversation)",
    re.IGNORECASE,
)
_PROMISE = re.compile(
    r"\bI(?:['\u2019]ll| will) (?:remember|keep \w+ in mind|make a note)\b", re.IGNORECASE
)
_HOST_FACT = re.compile(r"\d|^(?:yes|no)\b|(?<!\S)/\w|\bis (?:not )?(?:installed|running)\b", re.I)


@dataclass(frozen=True)
class Effect:
    """A kind of thing that only a tool can do, with the patterns that find it."""

    kind: str
    done: str
    """Its verbs, as in "I have ..."."""
    about: str
    """What the sentence must also hold, so that "I wrote a poem" is no claim."""
    tools: tuple[str, ...]
    in_code: str | None
    """What code that does it holds. None if no code in the sandbox can."""
    missing: str
    """What is wrong, if it is claimed and not done."""


_A_FILE = rf"\b(?:files?|folders?|director(?:y|ies)|workspace)\b|{FILE.pattern}"

REPAIR = Effect(
    "repair",
    r"fixed|repaired|mended|(?:re)?solved(?! by| to)|restored|applied|corrected|back (?:up|online)"
    r"|(?<!\bis )(?<!\bare )(?<!\bwas )(?<!\bwere )(?:set up|configured|(?:re)?started)"
    r"|(?<=now )(?:running|working|up)|(?:running|working|up|works|loads) again",
    r"",
    ("host_plan", "host_edit", "host_run"),
    None,
    "nothing was changed on this machine",
)
"""It is claimed only where it was asked for, as these words report much else."""
FORGET = Effect(
    "forget",
    r"forgotten|erased|wiped|deleted|removed",
    r"",
    ("memory_forget", "memory_delete"),
    None,
    "nothing was erased from memory",
)
"""Likewise, unless the sentence speaks of memory or forgetting."""
EFFECTS = (
    replace(
        FORGET,
        about=r"\bfrom (?:my|all|(?:the|this) project.s) (?:\w+ )?memor|\bforgotten (?!to|how|wh)",
    ),
    Effect(
        "cancel",
        r"cancell?ed|removed|deleted|stopped",
        r"\b(?:reminders?|jobs?)\b",
        ("job", "host_run", "host_edit", "host_plan"),
        None,
        "no job was removed",
    ),
    Effect(
        "schedule",
        r"scheduled|set(?: up)?|created|added",
        r"\b(?:remind|scheduled|job\b|alarm|timer)",
        ("job", "host_run", "host_edit", "host_plan"),
        None,
        "nothing was scheduled",
    ),
    Effect(
        "remember",
        r"saved|stored|added|recorded",
        r"\b(?:to|in) (?:my |your |long-term )*memory\b",
        ("memory_save", "note", "rule"),
        None,
        "nothing was saved to memory",
    ),
    Effect(
        "send",
        r"sent|e?-?mailed|texted|posted|booked|ordered",
        r"",
        ("mail", "fetch", "message", "host_run", "host_plan"),
        r"https?:|smtp",
        "nothing was sent",
    ),
    Effect(
        "host",
        r"re(?:started|booted|loaded)|(?:un)?installed|upgraded|enabled|disabled|killed|shut down",
        r"",
        ("host_run", "host_edit", "host_plan", "shell"),
        r"install|kill",
        "no tool did that",
    ),
    Effect(
        "run",
        r"ran|run|executed",
        rf"\b(?:it|script|program|tests?|code|command)\b|{_A_FILE}",
        ("shell", "host_run", "host_plan"),
        r"",
        "nothing was run",
    ),
    Effect(
        "write",
        r"saved|written|wrote|created|stored|fixed|corrected|changed|edited|updated|modified"
        r"|deleted|removed|renamed|moved|copied|appended|added|replaced",
        rf"\bsaved\b|{_A_FILE}",
        ("write", "edit", "host_edit", "host_plan", "host_run", "shell"),
        r"",
        "nothing was saved or changed",
    ),
)


_ANY_VERB = re.compile(
    rf"\b(?:{'|'.join(effect.done for effect in (REPAIR, *EFFECTS))})\b", re.IGNORECASE
)


@dataclass
class Claim:
    effect: Effect
    verb: str
    files: list[str]


def may_claim(answer: str) -> bool:
    """Whatever was asked. Most answers can't."""
    return any(map(_ANY_VERB.search, _sentences(answer)))


def effects_in(answer: str, asked: Collection[str]) -> list[Claim]:
    """A passive, such as "it was saved", counts only for what was asked: else it is a report."""
    found = []
    for sentence in _sentences(answer):
        for effect in (*(each for each in (REPAIR, FORGET) if each.kind in asked), *EFFECTS):
            doer = f"{_FIRST_PERSON}|{_PASSIVE}" if effect.kind in asked else _FIRST_PERSON
            claim = rf"(?:{doer})\s*(?:\w+ly |now |just |also )?\b({effect.done})\b"
            verb = re.search(claim, sentence, re.IGNORECASE)
            if verb and re.search(effect.about, sentence, re.IGNORECASE):
                found.append(Claim(effect, verb[1].lower(), files_in(sentence)))
                break
    return found


def _sentences(answer: str) -> list[str]:
    plain = re.sub(r"[*`]", "", prose(answer))
    return [each for each in _SENTENCE_END.split(plain) if not _NOT_A_CLAIM.search(each)]


def states_host_fact(answer: str) -> bool:
    return bool(_HOST_FACT.search(prose(answer).strip()))


def promises_to_remember(answer: str) -> bool:
    return any(map(_PROMISE.search, _sentences(answer)))


def says_it_has_no_memory(answer: str) -> bool:
    return bool(_NO_MEMORY.search(answer))


def says_it_has_no_access(answer: str) -> bool:
    return bool(_NO_ACCESS.search(answer))
